// A whole AFU but for its engine. It runs the jobs of caper/afu/job.h.
module caper_shell
  import caper_psl_pkg::*;
  import caper_engine_pkg::*;
#(
    parameter logic        [15:0] VendorId = 16'hCA9E,
    parameter logic        [15:0] DeviceId = 16'h0001,
    parameter int unsigned        Tags     = 64
) (
    // A pulse that starts a job. The engine sets all of its state on it, and needs no other reset.
    output logic        start,
    output arguments_t  arguments,
    // StatusPending from the cycle after `start` until the engine has no more to request.
    input  status_e     status,
    // Sampled once every request has completed.
    input  results_t    results,
    input  request_t    request,
    output logic        request_ready,
    // DONE, NRES or NLOCK. Any other final response ends the job.
    output completion_t completion,
    // Data of reads. A half may come more than once; the last before the completion counts.
    output beat_t       fill,
    output half_line_t  fill_data,
    // Asks for data of writes, which is due on drain_data two cycles later.
    output beat_t       drain,
    input  half_line_t  drain_data,
    `include "caper_psl_ports.svh"
);

  logic clk, rst_n;
  assign clk = ha_pclock;

  command_t command;
  logic [7:0] room;
  response_t response;
  buffer_t bus_fill, bus_drain;
  half_line_t bus_drain_data;
  mmio_request_t mmio_request;
  mmio_reply_t mmio_reply;
  job_command_t job_command;
  job_status_t job_status;

  caper_psl_pins pins (
      .command_i(command),
      .room_o(room),
      .response_o(response),
      .fill_o(bus_fill),
      .fill_data_o(fill_data),
      .drain_o(bus_drain),
      .drain_data_i(bus_drain_data),
      .mmio_o(mmio_request),
      .mmio_i(mmio_reply),
      .job_o(job_command),
      .job_i(job_status),
      .*
  );

  // The error record outlives a Reset, so that the program can still read it after detaching.
  error_e error_q, runner_error;
  word_t error_address_q, runner_error_address, rung_address, queue_address, wed;
  logic attached, overflow, queue_overflow;

  always_ff @(posedge clk) begin
    if (attached) begin
      error_q <= ErrorNone;
      error_address_q <= '0;
    end else if (job_status.running && error_q == ErrorNone) begin
      if (overflow || queue_overflow) begin
        error_q <= ErrorTooManyJobs;
        error_address_q <= overflow ? rung_address : queue_address;
      end else if (runner_error != ErrorNone) begin
        error_q <= runner_error;
        error_address_q <= runner_error_address;
      end
    end
  end

  caper_job_control job_control (
      .clk_i(clk),
      .command_i(job_command),
      .status_o(job_status),
      .rst_no(rst_n),
      .start_o(attached),
      .wed_o(wed),
      .acknowledge_i(1'b0),
      .stop_i(error_q != ErrorNone),
      .error_i(word_t'(error_q))
  );

  logic [25:0] register_offset;
  register_write_t register_write;
  word_t doorbell_value, queue_value;

  caper_mmio #(
      .VendorId(VendorId),
      .DeviceId(DeviceId)
  ) mmio (
      .clk_i(clk),
      .request_i(mmio_request),
      .reply_o(mmio_reply),
      .offset_o(register_offset),
      .write_o(register_write),
      .read_data_i(doorbell_value | queue_value),
      .error_code_i(word_t'(error_q)),
      .error_detail_i(error_address_q)
  );

  word_t rung_job, queued_job;
  logic rung, queued, job_taken, job_finished;

  caper_doorbell doorbell (
      .clk_i(clk),
      .rst_ni(rst_n),
      .start_i(attached),
      .wed_i(wed),
      .offset_i(register_offset),
      .write_i(register_write),
      .read_data_o(doorbell_value),
      .job_valid_o(rung),
      .job_address_o(rung_job),
      .job_taken_i(job_taken),
      .job_finished_i(job_finished),
      .overflow_o(overflow),
      .rung_address_o(rung_address)
  );

  caper_job_queue queue (
      .clk_i(clk),
      .rst_ni(rst_n),
      .offset_i(register_offset),
      .write_i(register_write),
      .read_data_o(queue_value),
      .job_valid_o(queued),
      .job_address_o(queued_job),
      .job_taken_i(job_taken && !rung),
      .overflow_o(queue_overflow),
      .address_o(queue_address)
  );

  request_t port_request;
  completion_t port_completion;
  word_t completion_address;
  beat_t port_fill, port_drain;
  logic port_ready, port_idle, give_up, engine_may_issue, engine_has_port;

  caper_job_runner runner (
      .clk_i(clk),
      .rst_ni(rst_n),
      .job_valid_i(rung || queued),
      .job_address_i(rung ? rung_job : queued_job),
      .job_taken_o(job_taken),
      .job_finished_o(job_finished),
      .error_o(runner_error),
      .error_address_o(runner_error_address),
      .request_o(port_request),
      .request_ready_i(port_ready),
      .give_up_o(give_up),
      .completion_i(port_completion),
      .completion_address_i(completion_address),
      .fill_i(port_fill),
      .fill_data_i(fill_data),
      .drain_data_o(bus_drain_data),
      .port_idle_i(port_idle),
      .engine_start_o(start),
      .engine_may_issue_o(engine_may_issue),
      .engine_has_port_o(engine_has_port),
      .arguments_o(arguments),
      .engine_request_i(request),
      .engine_drain_data_i(drain_data),
      .engine_status_i(status),
      .results_i(results)
  );

  caper_command_port #(
      .Tags(Tags)
  ) port (
      .clk_i(clk),
      .rst_ni(rst_n),
      .room_i(room),
      .command_o(command),
      .response_i(response),
      .fill_i(bus_fill),
      .drain_i(bus_drain),
      .request_i(port_request),
      .request_ready_o(port_ready),
      .give_up_i(give_up),
      .completion_o(port_completion),
      .completion_address_o(completion_address),
      .fill_o(port_fill),
      .drain_o(port_drain),
      .idle_o(port_idle)
  );

  assign request_ready = port_ready && engine_may_issue;
  assign fill = {port_fill.valid && engine_has_port, port_fill.id, port_fill.half};
  assign drain = {port_drain.valid && engine_has_port, port_drain.id, port_drain.half};
  assign completion = {
    port_completion.valid && engine_has_port && !is_failure(port_completion.code),
    port_completion.id,
    port_completion.code
  };

endmodule
