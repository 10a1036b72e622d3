// Cuts an embedding into steps, as afu/tensor/isa/plan/embedding_plan.cpp does. For each it loads the
// entries into A's buffer, then any pointers that they choose, and then the rows into B's.
module tensor_gather
  import caper_psl_pkg::*;
  import tensor_element_pkg::*;
  import tensor_pkg::*;
#(
    parameter int unsigned Size = 16,
    parameter int unsigned Capacity = 1024
) (
    input  logic      clk_i,
    input  logic      start_i,
    input  logic      go_i,
    input  view_t     views_i    [4],
    output logic      idle_o,
    output logic      bad_index_o,
    // As for tensor_tiler.
    input  logic      room_i,
    output step_t     step_o,
    output logic      push_o,
    output transfer_t transfer_o,
    input  logic      ready_i,
    input  logic      looked_up_i,
    // A port of A's buffer.
    output logic      read_o,
    output count_t    place_o,
    input  word_t     word_i
);

  localparam logic [1:0] Table = A, RowLayout = B, Indices = Bias;
  localparam logic [1:0] Bag = 2'd0, Element = 2'd1, Entry = 2'd2;
  localparam count_t PointersPlace = 8 * MostEntries;

  typedef enum logic [3:0] {
    Idle,
    Cut,
    Wait,
    Entries,
    AskToBeTold,
    Listen,
    Read,
    Follow,
    Result,
    Mark
  } state_e;

  // The tasks below look like processes of their own to Verilator 5.052.
  /* verilator lint_off MULTIDRIVEN */
  state_e state_q;
  /* verilator lint_on MULTIDRIVEN */
  count_t [2:0] shape_q, tile_q, origin_q;
  count_t bag_q, entry_q, bag_stride_q, entry_stride_q;
  logic [7:0] number_q;
  logic choosing_q, side_q, indexed, free;
  logic [1:0] entries, entry_width, row_width;

  assign idle_o = state_q == Idle && !push_o;
  assign free = !push_o || ready_i;
  assign indexed = views_i[Indices].present;
  assign entries = indexed ? Indices : Table;
  assign entry_width = width_of(views_i[entries].format.kind);
  assign row_width = width_of(views_i[RowLayout].format.kind);
  assign read_o = state_q == Read;
  assign place_o = indexed && !choosing_q ? PointersPlace + 8 * count_t'(number_q) :
      (bag_q * bag_stride_q + entry_q * entry_stride_q) << entry_width;

  task automatic push(logic [1:0] slot, mark_e mark, count_t place, box_t box);
    push_o <= 1'b1;
    transfer_o <= {1'b0, slot, mark, place, box};
  endtask

  task automatic cut();
    count_t rows = capped_product(tile_q[Bag], tile_q[Entry] == '0 ? 1 : tile_q[Entry]);
    logic [1:0] axis = tile_q[Bag] > 1 ? Bag : tile_q[Entry] > 1 ? Entry : Element;
    if (rows > MostEntries ||
        capped_product(rows, round_up(tile_q[Element], Size)) > Capacity) begin
      tile_q[axis] <= halved(tile_q[axis], Size);
    end else begin
      state_q <= Wait;
    end
  endtask

  task automatic begin_step();
    count_t [2:0] extent;
    for (int axis = 0; axis < 3; axis++) begin
      extent[axis] = least(tile_q[axis], shape_q[axis] - origin_q[axis]);
    end
    step_o <= '0;
    {step_o.depth, step_o.filters, step_o.pixels} <= {extent, count_t'(1)};
    step_o.first <= origin_q[Entry] == '0;
    step_o.last <= origin_q[Entry] + extent[Entry] == shape_q[Entry];
    step_o.places[B] <= side_q ? 4 * Capacity : 0;
    side_q <= !side_q;
    choosing_q <= indexed;
    state_q <= extent[Entry] == '0 ? Result : Entries;
  endtask

  // The entries, or the output. Either has the bags for its width.
  task automatic place_tile(logic is_result);
    logic [1:0] slot = is_result ? Out : entries;
    tile_t tile = tile_of(
        views_i[slot].address,
        width_of(views_i[slot].format.kind),
        {views_i[slot].strides[4], 64'd0, views_i[slot].strides[5], 64'd0},
        {origin_q[Bag], count_t'(0), is_result ? origin_q[Element] : origin_q[Entry], count_t'(0)},
        {step_o.pixels, is_result ? step_o.filters : step_o.depth, count_t'(1)}
    );
    {bag_stride_q, entry_stride_q} <= {tile.local_strides[Width], tile.local_strides[Channel]};
    step_o.local_strides[Out] <= tile.local_strides;
    step_o.result <= tile.box;
    if (!is_result && tile.elements != '0) push(A, NoMark, '0, tile.box);
  endtask

  task automatic follow();
    word_t index = entry_width == 2'd2 ? word_t'(signed'(word_i[31:0])) : word_i;
    count_t row_bytes = step_o.filters << row_width;
    logic ends_bag = entry_q + 1 == step_o.depth;
    if (choosing_q) begin
      step_o.present[number_q] <= !index[63];
      if (!index[63] && index >= word_t'(views_i[Table].shape[5])) begin
        bad_index_o <= 1'b1;
      end else if (!index[63]) begin
        push(A, NoMark, PointersPlace + 8 * count_t'(number_q),
             one_run(views_i[Table].address + 8 * index * views_i[Table].strides[5], 8));
      end
    end else if (word_i == '0 || (indexed && !step_o.present[number_q])) begin
      step_o.present[number_q] <= 1'b0;
    end else begin
      step_o.present[number_q] <= 1'b1;
      push(B, NoMark, step_o.places[B] + count_t'(number_q) * row_bytes,
           one_run(word_i + views_i[RowLayout].address + (word_t'(origin_q[Element]) << row_width),
               row_bytes));
    end
    number_q <= number_q + 1'b1;
    entry_q <= ends_bag ? '0 : entry_q + 1;
    bag_q <= bag_q + count_t'(ends_bag);
    state_q <= Read;
    if (ends_bag && bag_q + 1 == step_o.pixels[1]) begin
      state_q <= choosing_q ? AskToBeTold : Result;
      choosing_q <= 1'b0;
    end
  endtask

  task automatic advance();
    logic carry = 1'b1;
    for (int axis = 2; axis >= 0; axis--) begin
      logic wraps = origin_q[axis] + tile_q[axis] >= shape_q[axis];
      if (carry) origin_q[axis] <= wraps ? '0 : origin_q[axis] + tile_q[axis];
      carry &= wraps;
    end
    state_q <= carry ? Idle : Wait;
  endtask

  always_ff @(posedge clk_i) begin
    if (ready_i) push_o <= 1'b0;
    case (state_q)
      Idle:
      if (go_i) begin
        shape_q <= {views_i[entries].shape[5], views_i[Out].shape[5:4]};
        tile_q <= {views_i[entries].shape[5], views_i[Out].shape[5:4]};
        {origin_q, side_q} <= '0;
        state_q <= Cut;
      end
      Cut: cut();
      Wait: if (room_i && !push_o) begin_step();
      Entries, Result:
      if (free) begin
        place_tile(state_q == Result);
        state_q <= state_q == Result ? Mark : AskToBeTold;
      end
      AskToBeTold:
      if (free) begin
        push(A, LookupMark, '0, one_run('0, '0));
        {bag_q, entry_q, number_q} <= '0;
        state_q <= Listen;
      end
      Listen: if (looked_up_i) state_q <= Read;
      Read: state_q <= Follow;
      Follow: if (free) follow();
      default:
      if (free) begin
        push(A, StepMark, '0, one_run('0, '0));
        advance();
      end
    endcase
    if (start_i) begin
      state_q <= Idle;
      {push_o, bad_index_o} <= '0;
    end
  end

endmodule
