// Answers MMIO. Serves the descriptor of an AFU with one configuration record and a
// 16-byte error record, and hands every other access to the AFU as a 64-bit register.
// It needs no reset, as the descriptor must answer while the AFU is stopped.
module caper_mmio
  import caper_psl_pkg::*;
  import caper_engine_pkg::*;
#(
    parameter logic [15:0] Interrupts = 1,
    // 0 for dedicated mode. In directed mode up to 512, each with a window of 64 KiB from 32 MiB on.
    parameter logic [15:0] Contexts   = 0,
    parameter logic [15:0] VendorId   = 16'hCA9E,
    parameter logic [15:0] DeviceId   = 16'h0001,
    // PCI's class for a processing accelerator.
    parameter logic [23:0] ClassCode  = 24'h120000
) (
    input  logic                   clk_i,
    input  mmio_request_t          request_i,
    output mmio_reply_t            reply_o,
    // The byte offset of the register; read_data_i answers it in the same cycle.
    output logic            [25:0] offset_o,
    output register_write_t        write_o,
    input  word_t                  read_data_i,
    // The error buffer's first two words, which the program reads as little-endian.
    input  word_t                  error_code_i,
    input  word_t                  error_detail_i
);

  localparam logic [25:0] RecordOffset = 26'h100;
  localparam logic [25:0] ErrorBufferOffset = 26'h1000;
  localparam logic [15:0] DedicatedMode = 16'h8010;
  localparam word_t RegistersRequired = 64'h0100_0000_0000_0000;
  localparam logic [15:0] DirectedMode = 16'h0004;
  localparam word_t WindowsRequired = 64'h0200_0000_0000_0010;
  localparam word_t FirstWindow = 64'h200_0000;
  localparam logic Directed = Contexts != 0;

  function automatic word_t read_descriptor(logic [25:0] offset);
    case (offset)
      26'h00: return {Interrupts, Directed ? {Contexts, 16'd1, DirectedMode} : {16'd1, 16'd1, DedicatedMode}};
      26'h20: return 64'd1;
      26'h28: return word_t'(RecordOffset);
      26'h30: return RegistersRequired | (Directed ? WindowsRequired : '0);
      26'h38: return Directed ? FirstWindow : '0;
      26'h40: return 64'd1;
      26'h48: return word_t'(ErrorBufferOffset);
      RecordOffset: return swap_bytes({32'd0, DeviceId, VendorId});
      RecordOffset + 26'd8: return swap_bytes({32'd0, ClassCode, 8'd0});
      ErrorBufferOffset: return swap_bytes(error_code_i);
      ErrorBufferOffset + 26'd8: return swap_bytes(error_detail_i);
      default: return '0;
    endcase
  endfunction

  function automatic word_t select_words(word_t value);
    if (request_i.doubleword) return value;
    return request_i.word_address[0] ? {2{value[31:0]}} : {2{value[63:32]}};
  endfunction

  assign offset_o = {request_i.word_address[23:1], 3'b000};

  always_comb begin
    write_o.data  = request_i.data;
    write_o.words = 2'b00;
    if (request_i.valid && !request_i.read && !request_i.descriptor) begin
      write_o.words = request_i.doubleword ? 2'b11 : request_i.word_address[0] ? 2'b01 : 2'b10;
    end
  end

  always_ff @(posedge clk_i) begin
    reply_o.valid <= request_i.valid;
    if (request_i.valid) begin
      reply_o.data <= select_words(request_i.descriptor ? read_descriptor(offset_o) : read_data_i);
    end
  end

endmodule
