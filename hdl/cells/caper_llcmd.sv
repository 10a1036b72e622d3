// Answers the LLCMDs of directed mode. One is under way at a time, and is acknowledged as soon as
// the AFU is not busy for its context.
module caper_llcmd
  import caper_psl_pkg::*;
(
    input  logic         clk_i,
    input  logic         rst_ni,
    input  job_command_t command_i,
    // Pulses. handle_o holds from then until the acknowledge.
    output logic         add_o,
    output logic         terminate_o,
    output handle_t      handle_o,
    // From the cycle after the pulse. After a terminate: while a command of the context is out.
    input  logic         busy_i,
    output logic         acknowledge_o
);

  logic arrived, fresh_q, waiting_q;
  llcmd_e operation_q;

  assign arrived = command_i.valid && command_i.opcode == JobLlcmd;
  assign add_o = fresh_q && operation_q == LlcmdAdd;
  assign terminate_o = fresh_q && operation_q == LlcmdTerminate;

  always_ff @(posedge clk_i) begin
    if (arrived) begin
      operation_q <= llcmd_e'(command_i.operand[63:48]);
      handle_o <= command_i.operand[15:0];
    end
    fresh_q <= arrived;
    waiting_q <= fresh_q || (waiting_q && busy_i);
    acknowledge_o <= waiting_q && !busy_i;
    if (!rst_ni) {fresh_q, waiting_q, acknowledge_o} <= '0;
  end

  logic unused_operand;
  assign unused_operand = ^command_i.operand[47:16];

endmodule
