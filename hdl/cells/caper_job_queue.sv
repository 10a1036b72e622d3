// The queue of caper/afu/job.h, an array of jobs in the program's memory: gives the address of each
// job up to the tail that the program has written.
module caper_job_queue
  import caper_psl_pkg::*;
  import caper_engine_pkg::*;
(
    input  logic                   clk_i,
    input  logic                   rst_ni,
    input  logic            [25:0] offset_i,
    input  register_write_t        write_i,
    output word_t                  read_data_o,
    output logic                   job_valid_o,
    output word_t                  job_address_o,
    input  logic                   job_taken_i,
    // The tail of the queue at address_o is further ahead than it has slots.
    output logic                   overflow_o,
    output word_t                  address_o
);

  localparam logic [25:0] QueueOffset = 26'h10;
  localparam logic [25:0] TailOffset = 26'h18;

  word_t queue_q;
  logic [31:0] head_q, tail_q, slots;

  assign slots = 32'd1 << queue_q[4:0];
  assign address_o = {queue_q[63:7], 7'd0};
  assign read_data_o = offset_i == QueueOffset ? queue_q : '0;
  assign job_valid_o = head_q != tail_q && !overflow_o;
  assign job_address_o = address_o + {25'd0, head_q & (slots - 1'b1), 7'd0};

  always_ff @(posedge clk_i) begin
    if (job_taken_i) head_q <= head_q + 1'b1;
    if (write_i.words[1] && offset_i == QueueOffset) queue_q[63:32] <= write_i.data[63:32];
    if (write_i.words[0] && offset_i == QueueOffset) begin
      queue_q[31:0] <= write_i.data[31:0];
      head_q <= '0;
      tail_q <= '0;
    end else if (write_i.words[0] && offset_i == TailOffset) begin
      tail_q <= write_i.data[31:0];
      overflow_o <= write_i.data[31:0] - head_q > slots;
    end
    if (!rst_ni) begin
      queue_q <= '0;
      head_q <= '0;
      tail_q <= '0;
      overflow_o <= 1'b0;
    end
  end

endmodule
