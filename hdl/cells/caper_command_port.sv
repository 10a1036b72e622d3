// The command, response and buffer interfaces with tags, credits and restart taken care of.
// A request is taken in a cycle with request_ready_o high, and gets exactly one completion.
module caper_command_port
  import caper_psl_pkg::*;
  import caper_engine_pkg::*;
#(
    parameter int unsigned Tags = 64
) (
    input  logic              clk_i,
    input  logic              rst_ni,
    // PSL side
    input  logic        [7:0] room_i,
    output command_t          command_o,
    input  response_t         response_i,
    input  buffer_t           fill_i,
    input  buffer_t           drain_i,
    // Engine side
    input  request_t          request_i,
    output logic              request_ready_o,
    input  logic              give_up_i,
    output completion_t       completion_o,
    output word_t             completion_address_o,
    output beat_t             fill_o,
    output beat_t             drain_o,
    output logic              idle_o
);

  localparam int unsigned TagBits = $clog2(Tags);

  id_t id_q[Tags];
  request_t request;
  tag_t free_tag, final_tag;
  response_e final_code;
  logic tag_available, credit, spend, issue_ready, taken, final_valid;

  always_comb begin
    request = request_i;
    request.valid = request_i.valid && tag_available;
  end
  assign request_ready_o = issue_ready && tag_available;
  assign taken = request_i.valid && request_ready_o;

  always_ff @(posedge clk_i) if (taken) id_q[free_tag[TagBits-1:0]] <= request_i.id;

  assign completion_o = '{valid: final_valid, id: id_q[final_tag[TagBits-1:0]], code: final_code};
  assign fill_o = '{valid: fill_i.valid, id: id_q[fill_i.tag[TagBits-1:0]], half: fill_i.half};
  assign drain_o = '{valid: drain_i.valid, id: id_q[drain_i.tag[TagBits-1:0]], half: drain_i.half};

  caper_tag_pool #(
      .Tags(Tags)
  ) tags (
      .clk_i,
      .rst_ni,
      .available_o(tag_available),
      .tag_o      (free_tag),
      .take_i     (taken),
      .give_i     (final_valid),
      .tag_i      (final_tag),
      .all_free_o (idle_o)
  );

  caper_credits credits (
      .clk_i,
      .rst_ni,
      .room_i,
      .spend_i         (spend),
      .refund_i        (response_i.valid),
      .refund_credits_i(response_i.credits),
      .available_o     (credit)
  );

  caper_fault_recovery #(
      .Tags(Tags)
  ) recovery (
      .clk_i,
      .rst_ni,
      .request_i      (request),
      .request_tag_i  (free_tag),
      .request_ready_o(issue_ready),
      .give_up_i,
      .credit_i       (credit),
      .spend_o        (spend),
      .command_o,
      .response_i,
      .final_valid_o  (final_valid),
      .final_tag_o    (final_tag),
      .final_code_o   (final_code),
      .final_address_o(completion_address_o)
  );

  logic unused_tag_bits;
  assign unused_tag_bits = ^{fill_i.tag[7:TagBits], drain_i.tag[7:TagBits]};

endmodule
