// Answers Reset and Start, makes the AFU's synchronous reset, and ends the job on stop_i.
module caper_job_control
  import caper_psl_pkg::*;
(
    input  logic         clk_i,
    input  job_command_t command_i,
    output job_status_t  status_o,
    output logic         rst_no,
    // A pulse, with wed_o valid in the same cycle.
    output logic         start_o,
    output word_t        wed_o,
    // From caper_llcmd in directed mode, and otherwise 0.
    input  logic         acknowledge_i,
    input  logic         stop_i,
    // Sampled with stop_i. Anything but 0 reaches the program as an AFU error.
    input  word_t        error_i
);

  assign start_o = command_i.valid && command_i.opcode == JobStart;
  assign wed_o   = command_i.operand;

  always_ff @(posedge clk_i) begin
    rst_no <= !(command_i.valid && command_i.opcode == JobReset);
    status_o <= '{running: status_o.running || start_o, acknowledge: acknowledge_i, default: '0};
    if (!rst_no) status_o <= '{done: 1'b1, default: '0};
    else if (status_o.running && stop_i) status_o <= '{done: 1'b1, error: error_i, default: '0};
  end

endmodule
