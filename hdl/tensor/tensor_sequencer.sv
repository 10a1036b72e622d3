// Follows the list: fetches each operation, and has it cut into steps once the last has ended.
module tensor_sequencer
  import caper_psl_pkg::*;
  import caper_engine_pkg::*;
  import tensor_pkg::*;
#(
    parameter int unsigned Size = 16,
    parameter int unsigned Capacity = 1024
) (
    input  logic            clk_i,
    input  logic            start_i,
    input  word_t           first_i,
    input  logic      [7:0] precision_i,
    output status_e         status_o,
    output word_t           finished_o,
    output logic            bad_index_o,
    output header_t         header_o,
    output view_t           views_o      [4],
    // A line of the operation, and which.
    input  logic            line_valid_i,
    input  logic      [2:0] line_number_i,
    input  line_t           line_i,
    // As for tensor_gather.
    input  logic            room_i,
    input  logic            all_stored_i,
    output step_t           step_o,
    output logic            push_o,
    output transfer_t       transfer_o,
    input  logic            ready_i,
    input  logic            looked_up_i,
    output logic            entry_read_o,
    output count_t          entry_place_o,
    input  word_t           entry_i
);

  typedef enum logic [2:0] {
    Fetch,
    AskToBeTold,
    Listen,
    Check,
    Run
  } state_e;

  state_e state_q;
  word_t address_q;
  logic gathers, can, empty, go, refused, fetching;
  logic tiler_idle, tiler_push, gather_idle, gather_push;
  step_t tiler_step, gather_step;
  transfer_t tiler_transfer, gather_transfer;

  assign gathers = header_o.code == CodeEmbedding;
  assign can = views_o[Out].present && views_o[A].present && views_o[B].present &&
      !header_o.compares && (gathers ||
      ((precision_i == PrecisionBFloat16 || precision_i == PrecisionInt8) &&
       (header_o.code == CodeMatmul ||
           (header_o.code == CodeConvolution && header_o.groups != '0))));
  assign go = state_q == Check && can && !empty;
  assign fetching =
      (state_q == Fetch && address_q != '0 && address_q[6:0] == '0) || state_q == AskToBeTold;
  assign push_o = fetching || tiler_push || gather_push;
  assign step_o = gathers ? gather_step : tiler_step;

  always_comb begin
    empty = 1'b0;
    for (int axis = 0; axis < 6; axis++) empty |= views_o[Out].shape[axis] == '0;
    case (state_q)
      Fetch: transfer_o = {1'b0, Out, NoMark, count_t'(0), one_run(address_q, 5 * 128)};
      AskToBeTold: transfer_o = {1'b0, Out, LookupMark, count_t'(0), one_run('0, '0)};
      default: transfer_o = gathers ? gather_transfer : tiler_transfer;
    endcase
  end

  always_ff @(posedge clk_i) begin
    if (line_valid_i && line_number_i == '0) header_o <= header_in(line_i);
    if (line_valid_i && line_number_i != '0) views_o[2'(line_number_i-1'b1)] <= view_in(line_i);
    case (state_q)
      Fetch:
      if (!fetching) status_o <= address_q == '0 ? StatusDone : StatusInvalid;
      else if (ready_i) state_q <= AskToBeTold;
      AskToBeTold: if (ready_i) state_q <= Listen;
      Listen: if (looked_up_i) state_q <= Check;
      Check:
      if (can) state_q <= Run;
      else status_o <= StatusInvalid;
      default:
      if (refused || bad_index_o) begin
        status_o <= StatusInvalid;
      end else if (tiler_idle && gather_idle && all_stored_i) begin
        finished_o <= finished_o + 1;
        address_q <= header_o.next;
        state_q <= Fetch;
      end
    endcase
    if (start_i) begin
      state_q <= Fetch;
      status_o <= StatusPending;
      address_q <= first_i;
      finished_o <= '0;
    end
  end

  tensor_tiler #(
      .Size(Size),
      .Capacity(Capacity)
  ) tiler (
      .clk_i,
      .start_i,
      .go_i       (go && !gathers),
      .convolves_i(header_o.code == CodeConvolution),
      .groups_i   (header_o.groups),
      .window_i   (header_o.window),
      .views_i    (views_o),
      .idle_o     (tiler_idle),
      .refused_o  (refused),
      .room_i,
      .step_o     (tiler_step),
      .push_o     (tiler_push),
      .transfer_o (tiler_transfer),
      .ready_i
  );

  tensor_gather #(
      .Size(Size),
      .Capacity(Capacity)
  ) gather (
      .clk_i,
      .start_i,
      .go_i      (go && gathers),
      .views_i   (views_o),
      .idle_o    (gather_idle),
      .bad_index_o,
      .room_i,
      .step_o    (gather_step),
      .push_o    (gather_push),
      .transfer_o(gather_transfer),
      .ready_i,
      .looked_up_i,
      .read_o    (entry_read_o),
      .place_o   (entry_place_o),
      .word_i    (entry_i)
  );

endmodule
