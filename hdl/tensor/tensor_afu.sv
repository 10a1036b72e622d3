// tensor-rtl: matrix multiplies, convolutions and embeddings on the program's own arrays. Its job
// is in afu/tensor/isa/layout.hpp. Two steps are under way at once, as in afu/tensor/work/pipeline.cpp.
module tensor_afu
  import caper_psl_pkg::*;
  import caper_engine_pkg::*;
  import tensor_element_pkg::*;
  import tensor_pkg::*;
#(
    parameter int unsigned ArraySize = 16,
    parameter int unsigned ScratchpadKib = 4096
) (
    `include "caper_psl_ports.svh"
);

  // At run time, since `caper build` makes a mere warning of an error in elaboration.
  if (ArraySize < 2 || ArraySize > 32 || (ArraySize & (ArraySize - 1)) != 0) begin : g_bad_array
    initial $fatal(1, "ArraySize must be a power of two from 2 to 32");
  end
  if (ScratchpadKib < 64 || ScratchpadKib > 262144) begin : g_bad_scratchpad
    initial $fatal(1, "ScratchpadKib must be from 64 to 262144");
  end

  // Of each of the ten buffers, in elements of up to 4 bytes.
  localparam int unsigned Capacity = ScratchpadKib * 1024 / 10 / 128 * 32;
  // A store's line may begin before its data.
  localparam int unsigned Margin = 128;

  logic start, request_ready;
  arguments_t arguments;
  results_t results;
  status_e status;
  request_t request;
  completion_t completion;
  beat_t fill, drain;
  half_line_t fill_data, drain_data;

  caper_shell #(.DeviceId(16'h0007)) shell (.*);

  header_t header;
  view_t views[4];
  step_t next_step, steps_q[2];
  transfer_t load;
  write_t arrival, result;
  line_t arrival_data, result_data;
  mark_e mark;
  logic [1:0] arrival_slot, storing;
  word_t finished, entry, busy_cycles_q, cycles_q;
  count_t entry_place, drain_place, result_place;
  logic loading, full, bad_index, entry_read, entering, summed, vector_done, gathers;

  // How many steps each stage has finished with, modulo 4, and which tile of sums it has.
  logic [1:0] requested_q, loaded_q, summed_q, finished_q;
  logic sum_side_q, vector_side_q, store_due_q;
  logic load_ready, vector_has_step, ends_tile;

  assign gathers = header.code == CodeEmbedding;
  assign load_ready = !full && !store_due_q;
  assign vector_has_step = summed_q != finished_q && !store_due_q;
  assign ends_tile = steps_q[finished_q[0]].last;
  assign result_place = Margin + (vector_side_q ? 4 * Capacity : 0);
  assign results = {
    cycles_q, busy_cycles_q, ScratchpadKib, {2{16'(ArraySize)}}, Features, word_t'(bad_index),
        finished
  };

  always_ff @(posedge ha_pclock) begin
    if (loading && load_ready && load.mark == StepMark) begin
      steps_q[requested_q[0]] <= next_step;
      requested_q <= requested_q + 1'b1;
    end
    if (mark == StepMark) loaded_q <= loaded_q + 1'b1;
    if (summed) begin
      summed_q   <= summed_q + 1'b1;
      sum_side_q <= sum_side_q ^ steps_q[summed_q[0]].last;
    end
    if (vector_done) store_due_q <= 1'b1;
    if (store_due_q && !full) {store_due_q, vector_side_q} <= {1'b0, !vector_side_q};
    if (store_due_q ? !full : vector_has_step && !ends_tile) finished_q <= finished_q + 1'b1;
    busy_cycles_q <= busy_cycles_q + word_t'(entering);
    if (status == StatusPending) cycles_q <= cycles_q + 1;
    if (start) begin
      {requested_q, loaded_q, summed_q, finished_q, sum_side_q, vector_side_q, store_due_q} <= '0;
      {busy_cycles_q, cycles_q} <= '0;
    end
  end

  tensor_sequencer #(
      .Size(ArraySize),
      .Capacity(Capacity)
  ) sequencer (
      .clk_i        (ha_pclock),
      .start_i      (start),
      .first_i      (arguments[0]),
      .precision_i  (arguments[1][7:0]),
      .status_o     (status),
      .finished_o   (finished),
      .bad_index_o  (bad_index),
      .header_o     (header),
      .views_o      (views),
      .line_valid_i (arrival.valid && arrival_slot == Out),
      .line_number_i(arrival.place[9:7]),
      .line_i       (arrival_data),
      .room_i       (2'(requested_q - finished_q) != 2'd2),
      .all_stored_i (requested_q == finished_q && storing == '0),
      .step_o       (next_step),
      .push_o       (loading),
      .transfer_o   (load),
      .ready_i      (load_ready),
      .looked_up_i  (mark == LookupMark),
      .entry_read_o (entry_read),
      .entry_place_o(entry_place),
      .entry_i      (entry)
  );

  tensor_mover mover (
      .clk_i(ha_pclock),
      .start_i(start),
      .push_i(loading || store_due_q),
      .transfer_i(store_due_q ?
          {2'b10, vector_side_q, NoMark, result_place, steps_q[finished_q[0]].result} : load),
      .full_o(full),
      .write_o(arrival),
      .write_slot_o(arrival_slot),
      .write_data_o(arrival_data),
      .mark_o(mark),
      .storing_o(storing),
      .drain_place_o(drain_place),
      .request_o(request),
      .request_ready_i(request_ready),
      .completion_i(completion),
      .fill_i(fill),
      .fill_data_i(fill_data),
      .drain_i(drain)
  );

  tensor_datapath #(
      .Size(ArraySize),
      .Capacity(Capacity)
  ) datapath (
      .clk_i         (ha_pclock),
      .start_i       (start),
      .header_i      (header),
      .formats_i     ({views[Bias].format, views[B].format, views[A].format, views[Out].format}),
      .has_bias_i    (views[Bias].present && !gathers),
      .integer_i     (arguments[1][7:0] == PrecisionInt8 && !gathers),
      .load_i        (arrival),
      .load_slot_i   (arrival_slot),
      .load_data_i   (arrival_data),
      .entry_read_i  (entry_read),
      .entry_place_i (entry_place),
      .entry_o       (entry),
      .sum_go_i      (loaded_q != summed_q),
      .sum_side_i    (sum_side_q),
      .sum_step_i    (steps_q[summed_q[0]]),
      .sum_done_o    (summed),
      .entering_o    (entering),
      .vector_go_i   (vector_has_step && ends_tile && !storing[vector_side_q]),
      .vector_side_i (vector_side_q),
      .vector_step_i (steps_q[finished_q[0]]),
      .result_place_i(result_place),
      .vector_done_o (vector_done),
      .result_o      (result),
      .result_data_o (result_data)
  );

  tensor_output #(
      .Bytes(8 * Capacity + 2 * Margin)
  ) outputs (
      .clk_i  (ha_pclock),
      .write_i(result),
      .data_i (result_data),
      .drain_i(drain.valid),
      .place_i(drain_place),
      .data_o (drain_data)
  );

  logic unused_arguments;
  assign unused_arguments = ^{arguments[6:2], arguments[1][63:8]};

endmodule
