// walk-directed-rtl: walk for up to 128 programs at once. Each context has one command out at most,
// under its handle as the tag, and they take turns at one datapath. A command that is put off holds
// nothing but its own context, so a program that doesn't answer delays no other.
module walk_directed_afu
  import caper_psl_pkg::*;
  import caper_engine_pkg::*;
(
    `include "caper_psl_ports.svh"
);

  localparam int unsigned Bits = 7;
  localparam int unsigned Contexts = 1 << Bits;
  localparam logic [15:0] ErrorOffset = 16'h20;
  localparam word_t DoneInterrupt = 64'd1;

  typedef logic [Bits-1:0] index_t;

  typedef enum logic [2:0] {
    Element,
    Idle,
    Fetch,
    Check,
    Walk,
    Report,
    Interrupt,
    Broken
  } state_e;

  logic clk, rst_n, credit, add, terminate, acknowledge, unused_start;
  logic [7:0] room;
  command_t command_q;
  response_t response;
  buffer_t fill, drain;
  half_line_t fill_data, report_q, drain_data_q;
  mmio_request_t mmio_request;
  mmio_reply_t mmio_reply;
  job_command_t job_command;
  job_status_t job_status;
  handle_t handle;
  word_t unused_wed;
  assign clk = ha_pclock;

  // A bit for each context. `ready` means that it may have something to do.
  logic [Contexts-1:0] present_q, ready_q, on_bus_q, must_restart_q, wants_interrupt_q;
  state_e state_q[Contexts];
  status_e status_q[Contexts];
  error_e error_q[Contexts];
  word_t job_q[Contexts], address_q[Contexts], fault_address_q[Contexts];
  word_t node_q[Contexts], count_q[Contexts], sum_q[Contexts], node_limit_q[Contexts];
  word_t next_offset_q[Contexts], value_offset_q[Contexts];
  logic [3:0] value_size_q[Contexts];
  // As in walk_afu.sv, a hop needs the words at the four ends of its two fields.
  word_t [3:0] end_word_q[Contexts];
  logic [3:0] missing_q[Contexts];

  index_t named, turn, last_turn_q, window, answered, filled;
  logic stepping, issuing, job_valid, written, overflow;
  logic [25:0] register_offset;
  register_write_t register_write;
  word_t job_address, job_register;
  assign named = index_t'(handle);
  assign answered = index_t'(response.tag);
  assign filled = index_t'(fill.tag);

  caper_psl_pins pins (
      .command_i(command_q),
      .room_o(room),
      .response_o(response),
      .fill_o(fill),
      .fill_data_o(fill_data),
      .drain_o(drain),
      .drain_data_i(drain_data_q),
      .mmio_o(mmio_request),
      .mmio_i(mmio_reply),
      .job_o(job_command),
      .job_i(job_status),
      .*
  );

  caper_job_control job_control (
      .clk_i(clk),
      .command_i(job_command),
      .status_o(job_status),
      .rst_no(rst_n),
      .start_o(unused_start),
      .wed_o(unused_wed),
      .acknowledge_i(acknowledge),
      .stop_i(1'b0),
      .error_i('0)
  );

  caper_llcmd llcmd (
      .clk_i(clk),
      .rst_ni(rst_n),
      .command_i(job_command),
      .add_o(add),
      .terminate_o(terminate),
      .handle_o(handle),
      .busy_i(!present_q[named] && on_bus_q[named]),
      .acknowledge_o(acknowledge)
  );

  caper_credits credits (
      .clk_i(clk),
      .rst_ni(rst_n),
      .room_i(room),
      .spend_i(issuing),
      .refund_i(response.valid),
      .refund_credits_i(response.credits),
      .available_o(credit)
  );

  caper_mmio #(
      .DeviceId(16'h0004),
      .Contexts(16'(Contexts))
  ) mmio (
      .clk_i(clk),
      .request_i(mmio_request),
      .reply_o(mmio_reply),
      .offset_o(register_offset),
      .write_o(register_write),
      .read_data_i(register_offset[25] && register_offset[15:0] == ErrorOffset &&
                   present_q[window] ? word_t'(error_q[window]) : job_register),
      .error_code_i('0),
      .error_detail_i('0)
  );

  logic takes_job;
  assign takes_job = stepping && !must_restart_q[turn] && state_q[turn] == Idle && job_valid;

  caper_window_jobs #(
      .Contexts(Contexts)
  ) jobs (
      .clk_i(clk),
      .add_i(add),
      .added_i(named),
      .offset_i(register_offset),
      .write_i(register_write),
      .read_data_o(job_register),
      .window_o(window),
      .written_o(written),
      .overflow_o(overflow),
      .chosen_i(turn),
      .job_valid_o(job_valid),
      .job_address_o(job_address),
      .job_taken_i(takes_job && error_q[turn] == ErrorNone),
      .job_finished_i(response.valid && response.code == RspDone && !must_restart_q[answered] &&
                      state_q[answered] == Report),
      .finished_i(answered)
  );

  // Round robin: the lowest above the last, or else the lowest of all.
  logic [Contexts-1:0] eligible, later;
  assign eligible = ready_q & present_q & ~on_bus_q;
  assign later = eligible & ({{Contexts - 1{1'b1}}, 1'b0} << last_turn_q);
  assign stepping = credit && eligible != '0;

  function automatic index_t lowest(logic [Contexts-1:0] bits);
    index_t index = '0;
    for (int level = Bits - 1; level >= 0; level--) begin
      if (((bits >> index) & ~({Contexts{1'b1}} << (1 << level))) == '0) index[level] = 1'b1;
    end
    return index;
  endfunction

  always_comb begin
    turn = last_turn_q;
    if (stepping) turn = lowest(later != '0 ? later : eligible);
  end

  function automatic word_t end_address(index_t c, logic [1:0] which);
    if (!which[1]) return node_q[c] + next_offset_q[c] + (which[0] ? 64'd7 : '0);
    return node_q[c] + value_offset_q[c] + (which[0] ? word_t'(value_size_q[c]) - 1'b1 : '0);
  endfunction

  function automatic word_t field(index_t c, logic which);
    return word_t'({end_word_q[c][{which, 1'b1}], end_word_q[c][{which, 1'b0}]} >>
                   {3'(end_address(c, {which, 1'b0})), 3'd0});
  endfunction

  function automatic logic walk_is_over(index_t c);
    return node_q[c] == '0 || (node_limit_q[c] != '0 && count_q[c] == node_limit_q[c]);
  endfunction

  logic [3:0] missing;
  logic [1:0] first_missing;
  opcode_e opcode;
  word_t address;
  assign missing = missing_q[turn];
  assign first_missing = missing[0] ? 2'd0 : missing[1] ? 2'd1 : missing[2] ? 2'd2 : 2'd3;

  always_comb begin
    issuing = stepping;
    opcode  = OpRestart;
    address = address_q[turn];
    if (stepping && !must_restart_q[turn]) begin
      case (state_q[turn])
        Element: opcode = OpReadPe;
        Fetch: {opcode, address} = {OpReadClNa, job_q[turn]};
        Walk: begin
          issuing = missing != '0;
          opcode  = OpReadClNa;
          address = end_address(turn, first_missing) & ~64'd127;
        end
        Report: {opcode, address} = {OpWriteNa, job_q[turn] | 64'd64};
        Interrupt: {opcode, address} = {OpInterrupt, DoneInterrupt};
        default: issuing = 1'b0;
      endcase
    end
  end

  // The steps that need no command.
  task automatic step(index_t c);
    case (state_q[c])
      Idle:
      if (error_q[c] != ErrorNone) begin
        state_q[c] <= Interrupt;
      end else if (job_valid) begin
        begin_job(c, job_address);
      end else begin
        ready_q[c] <= 1'b0;
      end
      Check: begin
        missing_q[c] <= '1;
        if (value_size_q[c] == '0) status_q[c] <= StatusInvalid;
        state_q[c] <= value_size_q[c] == '0 || walk_is_over(c) ? Report : Walk;
      end
      Walk: begin
        node_q[c] <= field(c, 1'b0);
        sum_q[c] <= sum_q[c] + (field(c, 1'b1) & ~({64{1'b1}} << {value_size_q[c], 3'd0}));
        count_q[c] <= count_q[c] + 1'b1;
        state_q[c] <= Check;
      end
      default: ready_q[c] <= 1'b0;
    endcase
  endtask

  task automatic begin_job(index_t c, word_t job);
    job_q[c] <= job;
    count_q[c] <= '0;
    sum_q[c] <= '0;
    fault_address_q[c] <= '0;
    status_q[c] <= StatusDone;
    if (job[6:0] != '0) error_q[c] <= ErrorBadJob;
    state_q[c] <= job[6:0] == '0 ? Fetch : Idle;
  endtask

  task automatic take_data(index_t c);
    if (state_q[c] == Element && fill.half) job_q[c] <= fill_data[95:32];
    if (state_q[c] == Fetch && !fill.half) begin
      node_q[c] <= word_of(fill_data, 3'd0);
      next_offset_q[c] <= word_of(fill_data, 3'd1);
      value_offset_q[c] <= word_of(fill_data, 3'd2);
      value_size_q[c] <= word_of(fill_data, 3'd3) > 8 ? '0 : 4'(word_of(fill_data, 3'd3));
      node_limit_q[c] <= word_of(fill_data, 3'd4);
      wants_interrupt_q[c] <= 1'(word_of(fill_data, 3'd7));
    end
    for (int i = 0; i < 4; i++) begin
      if (state_q[c] == Walk && 58'(end_address(c, 2'(i)) >> 6) == {address_q[c][63:7], fill.half}) begin
        end_word_q[c][i] <= word_of(fill_data, 3'(end_address(c, 2'(i)) >> 3));
      end
    end
  endtask

  task automatic take_done(index_t c);
    case (state_q[c])
      Element:
      if (job_q[c] != '0) begin_job(c, job_q[c]);
      else state_q[c] <= Idle;
      Fetch: state_q[c] <= Check;
      Walk:
      for (int i = 0; i < 4; i++) begin
        if (57'(end_address(c, 2'(i)) >> 7) == address_q[c][63:7]) missing_q[c][i] <= 1'b0;
      end
      Report: state_q[c] <= wants_interrupt_q[c] ? Interrupt : Idle;
      default: state_q[c] <= error_q[c] != ErrorNone ? Broken : Idle;
    endcase
  endtask

  // ah_jerror would end every context. So an error goes to the window, with an interrupt.
  task automatic take_failure(index_t c);
    if (state_q[c] == Walk) begin
      status_q[c] <= response.code == RspAerror ? StatusBadAddress : StatusFailed;
      fault_address_q[c] <= address_q[c];
      state_q[c] <= Report;
    end else begin
      error_q[c] <= state_q[c] == Interrupt ? ErrorInterrupt : ErrorBadJob;
      state_q[c] <= state_q[c] == Interrupt ? Broken : Idle;
    end
  endtask

  function automatic half_line_t report_of(index_t c);
    return {
      swap_bytes(count_q[c]), swap_bytes(sum_q[c]), swap_bytes(node_q[c]), 192'd0,
      swap_bytes(fault_address_q[c]), swap_bytes(word_t'(status_q[c]))
    };
  endfunction

  always_ff @(posedge clk) begin
    command_q.valid <= issuing;
    if (stepping) last_turn_q <= turn;
    if (issuing) begin
      command_q.tag <= tag_t'(turn);
      command_q.handle <= handle_t'(turn);
      // In this mode a restart concerns its own context alone.
      command_q.ordering <= OrderPage;
      command_q.opcode <= opcode;
      command_q.size <= opcode == OpWriteNa ? 12'd64 : 12'd128;
      command_q.address <= address;
      address_q[turn] <= address;
      on_bus_q[turn] <= 1'b1;
    end else if (stepping) begin
      step(turn);
    end

    if (fill.valid) take_data(filled);
    if (drain.valid) report_q <= report_of(index_t'(drain.tag));
    drain_data_q <= report_q;

    if (response.valid) begin
      on_bus_q[answered] <= 1'b0;
      must_restart_q[answered] <= response.code != RspDone;
      if (!must_restart_q[answered]) begin
        if (response.code == RspDone) take_done(answered);
        else if (response.code != RspPaged && response.code != RspFlushed) take_failure(answered);
      end
    end

    if (written) ready_q[window] <= 1'b1;
    if (overflow) error_q[window] <= ErrorTooManyJobs;
    if (terminate) present_q[named] <= 1'b0;
    if (add) begin
      {present_q[named], ready_q[named], must_restart_q[named]} <= 3'b110;
      state_q[named] <= Element;
      error_q[named] <= ErrorNone;
      address_q[named] <= '0;
    end
    if (!rst_n) begin
      present_q <= '0;
      on_bus_q <= '0;
      last_turn_q <= '0;
      command_q.valid <= 1'b0;
    end
  end

  logic unused_fields;
  assign unused_fields = ^{handle[15:Bits], response.tag[7], fill.tag[7], drain.tag[7], drain.half};

endmodule
