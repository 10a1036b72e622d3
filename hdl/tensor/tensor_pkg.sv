// The list of operations as afu/tensor/isa/layout.hpp lays it out, and what the modules exchange.
package tensor_pkg;
  import caper_psl_pkg::*;
  import tensor_arithmetic_pkg::*;
  import tensor_element_pkg::*;

  // A size, or a place in the scratchpad.
  typedef logic [31:0] count_t;
  // The byte at the lowest address is the least significant.
  typedef word_t [15:0] line_t;

  localparam logic [7:0] CodeMatmul = 8'd0, CodeConvolution = 8'd1, CodeEmbedding = 8'd2;
  localparam logic [7:0] PrecisionBFloat16 = 8'd1, PrecisionInt8 = 8'd2;
  // Those three; both precisions, transposes and broadcasting of a; padding, groups and dilation.
  localparam word_t Features = 64'h7 | 64'hF << 38 | 64'h7 << 43;

  localparam logic [1:0] Out = 2'd0, A = 2'd1, B = 2'd2, Bias = 2'd3;
  localparam int unsigned MostEntries = 256;

  typedef struct packed {
    word_t        address;
    logic         present;
    format_t      format;
    count_t [5:0] shape;
    word_t [5:0]  strides;
  } view_t;

  // Index 0 is the height and 1 the width.
  typedef struct packed {
    count_t [1:0] kernel;
    count_t [1:0] stride;
    count_t [1:0] dilation;
    count_t [1:0] padding;
  } window_t;

  typedef struct packed {
    word_t      next;
    logic [7:0] code;
    logic       relu;
    logic       compares;
    float_t     scale;
    float_t     clip;
    count_t     groups;
    window_t    window;
  } header_t;

  /* verilator lint_off UNUSEDSIGNAL */
  function automatic header_t header_in(line_t line);
    return {
      line[0], line[1][7:0], line[1][8], line[1][23:16] != '0, line[2][31:0], line[2][63:32],
      line[3][31:0], line[4], line[5], line[6], line[7]
    };
  endfunction

  function automatic view_t view_in(line_t line);
    view_t view;
    view.address = line[0];
    view.present = line[1][0];
    view.format  = {line[1][10:8], line[1][39:32], line[2][63:32]};
    for (int axis = 0; axis < 6; axis++) begin
      view.shape[axis]   = line[4+axis][31:0];
      view.strides[axis] = line[10+axis];
    end
    return view;
  endfunction
  /* verilator lint_on UNUSEDSIGNAL */

  // A tile has four axes: a kernel's filters, and then an image's channels, height and width.
  localparam int Filter = 0, Channel = 1, Height = 2, Width = 3;
  typedef count_t [3:0] axes_t;
  typedef word_t [3:0] strides_t;

  // Runs of bytes inside up to four loops, of which the first is the innermost.
  typedef struct packed {
    word_t    address;
    count_t   run_bytes;
    axes_t    counts;
    strides_t pitches;
  } box_t;

  typedef struct packed {
    box_t   box;
    axes_t  local_strides;
    count_t elements;
  } tile_t;

  // Told to the sequencer once all earlier loads have arrived.
  typedef enum logic [1:0] {
    NoMark,
    StepMark,
    LookupMark
  } mark_e;

  // A load goes to its slot's buffer, or with the slot Out to the sequencer.
  typedef struct packed {
    logic       store;
    logic [1:0] slot;
    mark_e      mark;
    count_t     place;
    box_t       box;
  } transfer_t;

  // Into a buffer. Its data travels beside it.
  typedef struct packed {
    logic       valid;
    count_t     place;
    logic [7:0] bytes;
  } write_t;

  // One product of tiles, or some entries of some bags, which count as one row of pixels.
  typedef struct packed {
    logic                   first;
    logic                   last;
    count_t [1:0]           pixels;
    count_t                 filters;
    count_t                 depth;
    // The input's tile, without its padding, and the padding before it.
    count_t [1:0]           covered;
    count_t [1:0]           skipped;
    // By slot.
    count_t [3:0]           places;
    axes_t [3:0]            local_strides;
    box_t                   result;
    logic [MostEntries-1:0] present;
  } step_t;

  function automatic box_t one_run(word_t address, count_t bytes);
    return {address, bytes, {4{count_t'(1)}}, strides_t'(0)};
  endfunction

  function automatic word_t magnitude(word_t stride);
    return stride[63] ? -stride : stride;
  endfunction

  // As StridedRegion in afu/tensor/isa/plan/strided_region.cpp: dense in the scratchpad, in the order that it has in memory.
  function automatic tile_t tile_of(word_t address, logic [1:0] width, strides_t strides,
                                    axes_t origin, axes_t extent);
    tile_t tile = {one_run(address, count_t'(1) << width), axes_t'(0), count_t'(1)};
    logic [3:0] placed = '0;
    logic [2:0] levels = '0;
    for (int turn = 0; turn < 4; turn++) begin
      logic [1:0] axis = '0;
      logic found = 1'b0;
      tile.box.address += word_t'(origin[turn]) * strides[turn] << width;
      for (int other = 3; other >= 0; other--) begin
        if (!placed[other] && extent[other] > 1 && strides[other] != '0 &&
            (!found || magnitude(strides[other]) < magnitude(strides[axis]))) begin
          axis  = 2'(other);
          found = 1'b1;
        end
      end
      if (found) begin
        placed[axis] = 1'b1;
        tile.local_strides[axis] = tile.elements;
        tile.elements *= extent[axis];
        if (levels == '0 && strides[axis] << width == word_t'(tile.box.run_bytes)) begin
          tile.box.run_bytes *= extent[axis];
        end else begin
          tile.box.counts[levels[1:0]]  = extent[axis];
          tile.box.pitches[levels[1:0]] = strides[axis] << width;
          levels++;
        end
      end
    end
    for (int axis = 0; axis < 4; axis++) begin
      if (extent[axis] == '0) {tile.box.run_bytes, tile.elements} = '0;
    end
    return tile;
  endfunction

  function automatic count_t least(count_t a, count_t b);
    return a < b ? a : b;
  endfunction

  // `unit` is a power of two.
  function automatic count_t round_up(count_t value, count_t unit);
    return (value + unit - 1) & ~(unit - 1);
  endfunction

  // As Plan::halved.
  function automatic count_t halved(count_t size, count_t array_size);
    count_t unit = array_size > 32 ? array_size : 32;
    return round_up((size + 1) >> 1, size > unit ? unit : 1);
  endfunction

  // It stops at 2^31, which is more than any buffer holds.
  function automatic count_t capped_product(count_t a, count_t b);
    word_t product = word_t'(a) * word_t'(b);
    return product > 64'h8000_0000 ? 32'h8000_0000 : count_t'(product);
  endfunction

endpackage
