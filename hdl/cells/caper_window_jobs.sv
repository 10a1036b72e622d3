// The registers of caper/afu/job.h, once in each context's window: what caper_doorbell and
// caper_job_queue are to an AFU in dedicated mode. Contexts is a power of two, from 2 to 512.
module caper_window_jobs
  import caper_psl_pkg::*;
  import caper_engine_pkg::*;
#(
    parameter  int unsigned Contexts = 64,
    localparam int unsigned Bits     = $clog2(Contexts)
) (
    input  logic                       clk_i,
    // Empties the registers of a new context.
    input  logic                       add_i,
    input  logic            [Bits-1:0] added_i,
    // From caper_mmio.
    input  logic            [    25:0] offset_i,
    input  register_write_t            write_i,
    output word_t                      read_data_o,
    // The context whose window that is; it has been written to; more jobs wait than fit.
    output logic            [Bits-1:0] window_o,
    output logic                       written_o,
    output logic                       overflow_o,
    // The next job of any one context.
    input  logic            [Bits-1:0] chosen_i,
    output logic                       job_valid_o,
    output word_t                      job_address_o,
    input  logic                       job_taken_i,
    input  logic                       job_finished_i,
    input  logic            [Bits-1:0] finished_i
);

  localparam logic [15:0] DoorbellOffset = 16'h0;
  localparam logic [15:0] FinishedOffset = 16'h8;
  localparam logic [15:0] QueueOffset = 16'h10;
  localparam logic [15:0] TailOffset = 16'h18;
  localparam int unsigned DepthBits = 4;

  word_t rung_q[Contexts<<DepthBits];
  logic [DepthBits:0] rung_head_q[Contexts], rung_tail_q[Contexts];
  logic [31:0] upper_word_q[Contexts], head_q[Contexts], tail_q[Contexts];
  word_t queue_q[Contexts], finished_q[Contexts];

  logic in_window, rings, full, is_rung;
  logic [15:0] register;
  assign in_window = offset_i[25] && 10'(offset_i[24:16]) < 10'(Contexts);
  assign window_o = offset_i[16+:Bits];
  assign register = offset_i[15:0];
  assign written_o = in_window && write_i.words[0];
  assign rings = written_o && register == DoorbellOffset;
  assign full = rung_tail_q[window_o] == (rung_head_q[window_o] ^ (1 << DepthBits));

  function automatic logic [31:0] slots(logic [Bits-1:0] handle);
    return 32'd1 << queue_q[handle][4:0];
  endfunction

  assign overflow_o = rings ? full : written_o && register == TailOffset &&
      write_i.data[31:0] - head_q[window_o] > slots(window_o);
  assign read_data_o = !in_window ? '0 :
      register == FinishedOffset ? finished_q[window_o] :
      register == QueueOffset ? queue_q[window_o] : '0;

  assign is_rung = rung_head_q[chosen_i] != rung_tail_q[chosen_i];
  assign job_valid_o = is_rung || head_q[chosen_i] != tail_q[chosen_i];
  assign job_address_o = is_rung ? rung_q[{chosen_i, rung_head_q[chosen_i][DepthBits-1:0]}] :
      {queue_q[chosen_i][63:7] + {25'd0, head_q[chosen_i] & (slots(chosen_i) - 1'b1)}, 7'd0};

  always_ff @(posedge clk_i) begin
    if (job_taken_i && is_rung) rung_head_q[chosen_i] <= rung_head_q[chosen_i] + 1'b1;
    if (job_taken_i && !is_rung) head_q[chosen_i] <= head_q[chosen_i] + 1'b1;
    if (job_finished_i) finished_q[finished_i] <= finished_q[finished_i] + 1'b1;

    if (in_window && write_i.words[1]) begin
      if (register == DoorbellOffset) upper_word_q[window_o] <= write_i.data[63:32];
      if (register == QueueOffset) queue_q[window_o][63:32] <= write_i.data[63:32];
    end
    if (rings && !full) begin
      rung_q[{window_o, rung_tail_q[window_o][DepthBits-1:0]}] <= {
        write_i.words[1] ? write_i.data[63:32] : upper_word_q[window_o], write_i.data[31:0]
      };
      rung_tail_q[window_o] <= rung_tail_q[window_o] + 1'b1;
    end
    if (written_o && register == QueueOffset) begin
      queue_q[window_o][31:0] <= write_i.data[31:0];
      head_q[window_o] <= '0;
      tail_q[window_o] <= '0;
    end
    if (written_o && register == TailOffset) tail_q[window_o] <= write_i.data[31:0];

    if (add_i) begin
      rung_head_q[added_i] <= '0;
      rung_tail_q[added_i] <= '0;
      upper_word_q[added_i] <= '0;
      head_q[added_i] <= '0;
      tail_q[added_i] <= '0;
      queue_q[added_i] <= '0;
      finished_q[added_i] <= '0;
    end
  end

endmodule
