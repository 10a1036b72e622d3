// Issues tagged requests and hides PAGED, FLUSHED and FAULT: it issues those commands again, in
// Strict mode and not always in their first order. While the PSL is flushing, it first lets the bus
// drain and sends `restart` (under tag Tags) to the address that failed first. Every other response
// is final, on final_*.
module caper_fault_recovery
  import caper_psl_pkg::*;
  import caper_engine_pkg::*;
#(
    parameter int unsigned Tags = 64
) (
    input  logic       clk_i,
    input  logic       rst_ni,
    input  request_t   request_i,
    input  tag_t       request_tag_i,
    output logic       request_ready_o,
    // While high, commands that wait to be issued again end as FLUSHED instead.
    input  logic       give_up_i,
    input  logic       credit_i,
    output logic       spend_o,
    output command_t   command_o,
    input  response_t  response_i,
    output logic       final_valid_o,
    output tag_t       final_tag_o,
    output response_e  final_code_o,
    output word_t      final_address_o
);

  localparam int unsigned TagBits = $clog2(Tags);
  localparam tag_t RestartTag = tag_t'(Tags);

  typedef enum logic [1:0] {
    Issuing,
    Draining,
    Restarting
  } state_e;

  state_e state_q;
  word_t address_q[Tags];
  opcode_e opcode_q[Tags];
  logic [7:0] size_q[Tags];
  logic [7:0] on_bus_q;
  logic [TagBits-1:0] failed_tag_q;

  logic answered, put_off, deferred, flushing;
  assign answered = response_i.valid && response_i.tag != RestartTag;
  assign put_off = response_i.code == RspPaged || response_i.code == RspFlushed;
  assign deferred = answered && (put_off || response_i.code == RspFault);
  assign flushing = answered &&
      (put_off || response_i.code == RspAerror || response_i.code == RspDerror);

  tag_t retry_tag;
  logic no_retries, unused_full, retry, abandon, restart, issue;
  assign abandon = !no_retries && give_up_i && !answered;
  assign retry = !no_retries && !give_up_i && state_q == Issuing && credit_i;
  assign restart = state_q == Draining && on_bus_q == '0 && credit_i;
  assign request_ready_o = no_retries && state_q == Issuing && credit_i;
  assign issue = request_i.valid && request_ready_o;
  assign spend_o = issue || retry || restart;

  assign final_valid_o = (answered && !deferred) || abandon;
  assign final_tag_o = abandon ? retry_tag : response_i.tag;
  assign final_code_o = abandon ? RspFlushed : response_i.code;
  assign final_address_o = address_q[final_tag_o[TagBits-1:0]];

  caper_fifo #(
      .item_t(tag_t),
      .Depth (Tags)
  ) retries (
      .clk_i,
      .rst_ni,
      .push_i (deferred),
      .item_i (response_i.tag),
      .pop_i  (retry || abandon),
      .item_o (retry_tag),
      .empty_o(no_retries),
      .full_o (unused_full)
  );

  function automatic command_t strict(tag_t tag, opcode_e opcode, logic [7:0] size, word_t address);
    return {1'b1, tag, handle_t'(0), OrderStrict, opcode, 12'(size), address};
  endfunction

  always_ff @(posedge clk_i) begin
    command_o.valid <= 1'b0;
    if (issue) begin
      address_q[request_tag_i[TagBits-1:0]] <= request_i.address;
      opcode_q[request_tag_i[TagBits-1:0]] <= request_i.opcode;
      size_q[request_tag_i[TagBits-1:0]] <= request_i.size;
      command_o <= strict(request_tag_i, request_i.opcode, request_i.size, request_i.address);
      command_o.ordering <= request_i.ordering;
    end else if (retry) begin
      command_o <= strict(
          retry_tag,
          opcode_q[retry_tag[TagBits-1:0]],
          size_q[retry_tag[TagBits-1:0]],
          address_q[retry_tag[TagBits-1:0]]
      );
    end else if (restart) begin
      command_o <= strict(RestartTag, OpRestart, 8'd128, address_q[failed_tag_q] & ~64'd127);
    end

    on_bus_q <= on_bus_q + 8'(spend_o) - 8'(response_i.valid);
    if (flushing && state_q != Draining) failed_tag_q <= response_i.tag[TagBits-1:0];
    if (flushing) state_q <= Draining;
    else if (restart) state_q <= Restarting;
    else if (state_q == Restarting && response_i.valid) state_q <= Issuing;

    if (!rst_ni) begin
      state_q <= Issuing;
      on_bus_q <= '0;
      command_o.valid <= 1'b0;
    end
  end

  logic unused_fields;
  assign unused_fields = ^{request_i.id, response_i.credits};

endmodule
