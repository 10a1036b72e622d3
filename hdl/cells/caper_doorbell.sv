// The registers of caper/afu/job.h: queues the address of each job and counts finished ones.
// A WED other than 0 is the first job.
module caper_doorbell
  import caper_psl_pkg::*;
  import caper_engine_pkg::*;
(
    input  logic                   clk_i,
    input  logic                   rst_ni,
    input  logic                   start_i,
    input  word_t                  wed_i,
    input  logic            [25:0] offset_i,
    input  register_write_t        write_i,
    output word_t                  read_data_o,
    output logic                   job_valid_o,
    output word_t                  job_address_o,
    input  logic                   job_taken_i,
    input  logic                   job_finished_i,
    // The job at rung_address_o found the queue full.
    output logic                   overflow_o,
    output word_t                  rung_address_o
);

  localparam logic [25:0] DoorbellOffset = 26'h0;
  localparam logic [25:0] FinishedOffset = 26'h8;
  localparam int unsigned QueueDepth = 16;

  word_t finished_q;
  logic rung_q, empty, full;

  assign read_data_o = offset_i == FinishedOffset ? finished_q : '0;
  assign job_valid_o = !empty;
  assign overflow_o  = rung_q && full;

  always_ff @(posedge clk_i) begin
    rung_q <= 1'b0;
    if (start_i) begin
      rung_address_o <= wed_i;
      rung_q <= wed_i != '0;
    end else if (offset_i == DoorbellOffset) begin
      if (write_i.words[1]) rung_address_o[63:32] <= write_i.data[63:32];
      if (write_i.words[0]) rung_address_o[31:0] <= write_i.data[31:0];
      rung_q <= write_i.words[0];
    end
    if (job_finished_i) finished_q <= finished_q + 1'b1;
    if (!rst_ni) begin
      rung_q <= 1'b0;
      finished_q <= '0;
    end
  end

  caper_fifo #(
      .item_t(word_t),
      .Depth (QueueDepth)
  ) jobs (
      .clk_i,
      .rst_ni,
      .push_i (rung_q),
      .item_i (rung_address_o),
      .pop_i  (job_taken_i),
      .item_o (job_address_o),
      .empty_o(empty),
      .full_o (full)
  );

endmodule
