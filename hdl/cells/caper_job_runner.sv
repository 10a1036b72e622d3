// Runs the jobs of caper/afu/job.h one at a time: reads a job's line, lends the command port to
// the engine, and writes the results and status once all of the engine's commands are done.
// A command that fails ends the job, so an engine handles no errors.
module caper_job_runner
  import caper_psl_pkg::*;
  import caper_engine_pkg::*;
(
    input  logic        clk_i,
    input  logic        rst_ni,
    // Waiting jobs
    input  logic        job_valid_i,
    input  word_t       job_address_i,
    output logic        job_taken_o,
    output logic        job_finished_o,
    output error_e      error_o,
    output word_t       error_address_o,
    // Command port
    output request_t    request_o,
    input  logic        request_ready_i,
    output logic        give_up_o,
    input  completion_t completion_i,
    input  word_t       completion_address_i,
    input  beat_t       fill_i,
    input  half_line_t  fill_data_i,
    output half_line_t  drain_data_o,
    input  logic        port_idle_i,
    // Engine
    output logic        engine_start_o,
    output logic        engine_may_issue_o,
    output logic        engine_has_port_o,
    output arguments_t  arguments_o,
    input  request_t    engine_request_i,
    input  half_line_t  engine_drain_data_i,
    input  status_e     engine_status_i,
    input  results_t    results_i
);

  localparam logic [2:0] FlagsWord = 3'd7;
  localparam word_t DoneInterrupt = 64'd1;

  typedef enum logic [3:0] {
    Idle,
    Fetch,
    Start,
    Run,
    Settle,
    Report,
    Interrupt,
    Broken
  } state_e;

  state_e state_q;
  word_t job_q, fault_address_q;
  status_e status_q;
  half_line_t report_q;
  logic sent_q, wants_interrupt_q;

  logic failed, own_turn, own_done;
  assign failed = completion_i.valid && is_failure(completion_i.code);
  assign own_turn = state_q == Fetch || state_q == Report || state_q == Interrupt;
  assign own_done = own_turn && completion_i.valid && completion_i.code == RspDone;

  assign job_taken_o = state_q == Idle && job_valid_i;
  assign job_finished_o = state_q == Report && own_done;
  assign error_address_o = job_q;
  assign engine_start_o = state_q == Start;
  assign engine_may_issue_o = state_q == Run;
  assign engine_has_port_o = state_q == Run || state_q == Settle;
  assign give_up_o = state_q == Settle && (status_q == StatusBadAddress || status_q == StatusFailed);
  assign drain_data_o = state_q == Report ? report_q : engine_drain_data_i;

  always_comb begin
    case (state_q)
      Run: request_o = engine_request_i;
      Fetch: request_o = {!sent_q, 8'd0, OrderPage, OpReadClNa, 8'd128, job_q};
      Report: request_o = {!sent_q, 8'd0, OrderPage, OpWriteNa, 8'd64, job_q | 64'd64};
      Interrupt: request_o = {!sent_q, 8'd0, OrderPage, OpInterrupt, 8'd128, DoneInterrupt};
      default: request_o = '0;
    endcase
  end

  always_ff @(posedge clk_i) begin
    if (own_turn) sent_q <= (sent_q || request_ready_i) && !completion_i.valid;

    case (state_q)
      Idle:
      if (job_valid_i) begin
        job_q <= job_address_i;
        fault_address_q <= '0;
        state_q <= job_address_i[6:0] == '0 ? Fetch : Broken;
        if (job_address_i[6:0] != '0) error_o <= ErrorBadJob;
      end
      Fetch: begin
        if (fill_i.valid && !fill_i.half) begin
          for (int i = 0; i < 7; i++) arguments_o[i] <= word_of(fill_data_i, 3'(i));
          wants_interrupt_q <= (word_of(fill_data_i, FlagsWord) & 64'd1) != '0;
        end
        if (own_done) state_q <= Start;
      end
      Start: state_q <= Run;
      Run:
      if (engine_status_i != StatusPending) begin
        status_q <= engine_status_i;
        state_q  <= Settle;
      end
      Settle:
      if (port_idle_i) begin
        for (int i = 0; i < 6; i++) report_q[511-64*i-:64] <= swap_bytes(results_i[i]);
        report_q[127:0] <= {swap_bytes(fault_address_q), swap_bytes(word_t'(status_q))};
        state_q <= Report;
      end
      Report: if (own_done) state_q <= wants_interrupt_q ? Interrupt : Idle;
      Interrupt: if (own_done) state_q <= Idle;
      default: ;
    endcase

    if (failed && own_turn) begin
      error_o <= state_q == Interrupt ? ErrorInterrupt : ErrorBadJob;
      state_q <= Broken;
    end else if (failed && engine_has_port_o && !give_up_o) begin
      status_q <= completion_i.code == RspAerror ? StatusBadAddress : StatusFailed;
      fault_address_q <= completion_address_i;
      state_q <= Settle;
    end

    if (!rst_ni) begin
      state_q <= Idle;
      sent_q  <= 1'b0;
      error_o <= ErrorNone;
    end
  end

  logic unused_ids;
  assign unused_ids = ^{completion_i.id, fill_i.id};

endmodule
