// Cuts a matrix multiply or a convolution into steps, as afu/tensor/isa/plan/product_plan.cpp does, and
// asks for their tiles. A multiply is a convolution of one row of pixels with a kernel of one tap.
module tensor_tiler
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
    input  logic      convolves_i,
    input  count_t    groups_i,
    input  window_t   window_i,
    input  view_t     views_i   [4],
    output logic      idle_o,
    output logic      refused_o,
    // A step may begin. It ends with a transfer that has StepMark.
    input  logic      room_i,
    output step_t     step_o,
    output logic      push_o,
    output transfer_t transfer_o,
    input  logic      ready_i
);

  localparam logic [1:0] Down = 2'd0, Across = 2'd1, Filters = 2'd2, Depth = 2'd3;

  typedef enum logic [2:0] {
    Idle,
    Cut,
    Wait,
    Place,
    Mark
  } state_e;

  state_e state_q;
  axes_t shape_q, tile_q, origin_q, batches_q, batch_q;
  strides_t strides_q[4], batch_strides_q[4];
  count_t [1:0] begin_q;
  logic [1:0] slot_q;
  // What each slot's buffer was last filled with, and which of the two that was.
  logic [3:0][223:0] held_q;
  logic [3:0] holds_q, side_q;

  assign idle_o = state_q == Idle && !push_o;

  // As in afu/tensor/isa/plan/view.hpp.
  function automatic count_t span_of(logic side, count_t outputs);
    return least(capped_product(outputs - 1, window_i.stride[side]), 32'h4000_0000) +
        least(capped_product(window_i.kernel[side] - 1, window_i.dilation[side]), 32'h4000_0000) +
        least(window_i.stride[side], 4);
  endfunction

  // Whether the tile is too large, and which of its axes to halve.
  function automatic logic [2:0] cut_of(axes_t tile);
    word_t pixels = word_t'(tile[Down]) * word_t'(tile[Across]);
    word_t depth =
        word_t'(tile[Depth]) * word_t'(capped_product(window_i.kernel[0], window_i.kernel[1]));
    word_t filters = word_t'(tile[Filters]);
    logic [1:0] pixel_axis = tile[Down] > 1 ? Down : Across;
    count_t patch = capped_product(span_of(0, tile[Down]), span_of(1, tile[Across]));
    count_t sums =
        capped_product(capped_product(tile[Down], tile[Across]), round_up(tile[Filters], Size));
    logic keeps_input = tile[Depth] == shape_q[Depth] && filters > 128;
    logic few_pixels = capped_product(shape_q[Down], shape_q[Across]) <= 32;
    logic keeps_rows = strides_q[B][0] == 1 && few_pixels && tile[Depth] > 32;
    logic narrows = keeps_input || filters > depth || tile[Depth] == 1;
    if (capped_product(tile[Depth], patch) > Capacity) begin
      return {1'b1, pixels == 1 || (depth > pixels && tile[Depth] > 1) ? Depth : pixel_axis};
    end
    if (sums > Capacity) begin
      return {1'b1, filters > pixels && filters > word_t'(Size) ? Filters : pixel_axis};
    end
    if (depth * filters > word_t'(Capacity)) begin
      return {1'b1, narrows && !keeps_rows ? Filters : Depth};
    end
    return '0;
  endfunction

  task automatic arrange();
    count_t filters = views_i[Out].shape[3] / groups_i;
    count_t depth = views_i[B].shape[3];
    axes_t shape = convolves_i ?
        {depth, filters, views_i[Out].shape[5], views_i[Out].shape[4]} :
        {views_i[A].shape[5], views_i[Out].shape[5], views_i[Out].shape[4], count_t'(1)};
    shape_q <= shape;
    tile_q <= shape;
    batches_q <=
        convolves_i ? {groups_i, views_i[Out].shape[2], {2{count_t'(1)}}} : views_i[Out].shape[3:0];
    for (int slot = 0; slot < 4; slot++) begin
      word_t [5:0] given = views_i[slot].strides;
      if (!convolves_i) begin
        strides_q[slot] <=
            2'(slot) == B ? {128'd0, given[4], given[5]} : {given[4], 64'd0, given[5], 64'd0};
        batch_strides_q[slot] <= given[3:0];
      end else if (2'(slot) == B) begin
        strides_q[slot] <= given[5:2];
        batch_strides_q[slot] <= {given[2] * word_t'(filters), 192'd0};
      end else begin
        strides_q[slot] <= {given[5:3], 64'd0};
        batch_strides_q[slot] <=
            {given[3] * (2'(slot) == A ? word_t'(depth) : word_t'(filters)), given[2], 128'd0};
      end
    end
  endtask

  function automatic longint clamped(longint place, longint size);
    return place < 0 ? 0 : place > size ? size : place;
  endfunction

  task automatic begin_step();
    axes_t extent;
    for (int axis = 0; axis < 4; axis++) begin
      extent[axis] = least(tile_q[axis], shape_q[axis] - origin_q[axis]);
    end
    {step_o.depth, step_o.filters, step_o.pixels} <= extent;
    step_o.first <= origin_q[Depth] == '0;
    step_o.last <= origin_q[Depth] + extent[Depth] == shape_q[Depth];
    for (int side = 0; side < 2; side++) begin
      longint size = convolves_i ? longint'(views_i[A].shape[4+side]) : longint'(shape_q[side]);
      longint from = longint'(origin_q[side]) * longint'(window_i.stride[side]) -
          longint'(window_i.padding[side]);
      longint to = from + longint'(span_of(side[0], extent[side]));
      begin_q[side] <= count_t'(clamped(from, size));
      step_o.covered[side] <= count_t'(clamped(to, size) - clamped(from, size));
      step_o.skipped[side] <= count_t'(clamped(from, size) - from);
    end
  endtask

  task automatic place_tile();
    logic [1:0] width = width_of(views_i[slot_q].format.kind);
    word_t address = views_i[slot_q].address;
    axes_t origin = {origin_q[Across], origin_q[Down], origin_q[Filters], count_t'(0)};
    axes_t extent = {step_o.pixels, step_o.filters, count_t'(1)};
    tile_t tile;
    logic loads;
    if (slot_q == A) begin
      origin = {begin_q, origin_q[Depth], count_t'(0)};
      extent = {step_o.covered, step_o.depth, count_t'(1)};
    end else if (slot_q == B) begin
      origin = {64'd0, origin_q[Depth], origin_q[Filters]};
      extent = {window_i.kernel, step_o.depth, step_o.filters};
    end
    for (int axis = 0; axis < 4; axis++) begin
      address += word_t'(batch_q[axis]) * batch_strides_q[slot_q][axis] << width;
    end
    tile = tile_of(address, width, strides_q[slot_q], origin, extent);
    loads = slot_q != Out && views_i[slot_q].present &&
        (!holds_q[slot_q] ||
            held_q[slot_q] != {tile.box.address, tile.local_strides, tile.elements});
    held_q[slot_q] <= {tile.box.address, tile.local_strides, tile.elements};
    holds_q[slot_q] <= 1'b1;
    side_q[slot_q] <= side_q[slot_q] ^ loads;
    step_o.places[slot_q] <= side_q[slot_q] ^ loads ? 4 * Capacity : 0;
    step_o.local_strides[slot_q] <= tile.local_strides;
    step_o.result <= tile.box;
    push_o <= loads;
    transfer_o <= {1'b0, slot_q, NoMark, count_t'(side_q[slot_q] ? 0 : 4 * Capacity), tile.box};
  endtask

  // The depth counts fastest and the batches slowest.
  task automatic advance();
    logic carry = 1'b1;
    for (int axis = 3; axis >= 0; axis--) begin
      logic wraps = origin_q[axis] + tile_q[axis] >= shape_q[axis];
      if (carry) origin_q[axis] <= wraps ? '0 : origin_q[axis] + tile_q[axis];
      carry &= wraps;
    end
    for (int axis = 3; axis >= 0; axis--) begin
      logic wraps = batch_q[axis] + 1 >= batches_q[axis];
      if (carry) batch_q[axis] <= wraps ? '0 : batch_q[axis] + 1;
      carry &= wraps;
    end
    state_q <= carry ? Idle : Wait;
  endtask

  always_ff @(posedge clk_i) begin
    if (ready_i) push_o <= 1'b0;
    case (state_q)
      Idle:
      if (go_i) begin
        arrange();
        {origin_q, batch_q, holds_q, side_q} <= '0;
        state_q <= Cut;
      end
      Cut: begin
        automatic logic [2:0] cut = cut_of(tile_q);
        if (!cut[2]) state_q <= Wait;
        else if (tile_q[cut[1:0]] <= 1) refused_o <= 1'b1;
        else tile_q[cut[1:0]] <= halved(tile_q[cut[1:0]], Size);
      end
      Wait:
      if (room_i && !push_o) begin
        begin_step();
        slot_q  <= A;
        state_q <= Place;
      end
      Place:
      if (!push_o || ready_i) begin
        place_tile();
        slot_q <= slot_q + 1'b1;
        if (slot_q == (step_o.last ? Out : B)) state_q <= Mark;
      end
      default:
      if (!push_o || ready_i) begin
        push_o <= 1'b1;
        transfer_o <= {3'd0, StepMark, count_t'(0), one_run('0, '0)};
        advance();
      end
    endcase
    step_o.present <= '0;
    if (start_i) begin
      state_q <= Idle;
      {push_o, refused_o} <= '0;
    end
  end

endmodule
