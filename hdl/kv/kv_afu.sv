// kv-rtl: looks keys up in the program's hash table, 32 at a time, and delivers their values. Its
// job is caper_kv_job in caper/afu/kv.h. It reads a group of lookups and their keys, answers all of
// them, and writes the group back.
module kv_afu
  import caper_psl_pkg::*;
  import caper_engine_pkg::*;
  import kv_pkg::*;
(
    `include "caper_psl_ports.svh"
);

  localparam word_t MostBucketBits = 40;

  logic start, request_ready;
  arguments_t arguments;
  status_e status;
  results_t results;
  request_t request;
  completion_t completion;
  beat_t fill, drain;
  half_line_t fill_data, drain_data;

  caper_shell #(.DeviceId(16'h0005)) shell (.*);

  word_t lookups, count, buckets, bucket_bits, link;
  logic is_valid;
  assign {link, bucket_bits, buckets, count, lookups} = arguments[4:0];
  assign is_valid = lookups[4:0] == '0 && buckets[2:0] == '0 && link <= 1 &&
      bucket_bits >= 1 && bucket_bits <= MostBucketBits;

  typedef enum logic [2:0] {
    Finished,
    Ask,
    Load,
    Keys,
    Work,
    Store
  } state_e;

  state_e state_q;
  word_t address_q, left_q, found_q, visited_q;
  count_t first, room, size, scanned_q, unanswered_q;
  logic scanning, has_keys, working, all_answered, transfers_full, group_idle, transfer_done, visit;
  answer_t answer;

  // A group ends with a line, unless it is the last.
  assign first = count_t'(address_q[6:5]);
  assign room = 9'd256 - first;
  assign size = left_q < word_t'(room) ? count_t'(left_q) : room;
  assign scanning = state_q == Keys && scanned_q != size && !transfers_full;
  assign has_keys = state_q == Keys && scanned_q == size && group_idle;
  assign working = state_q == Work;
  assign all_answered = working && unanswered_q == '0;
  assign status = !is_valid ? StatusInvalid : state_q == Finished ? StatusDone : StatusPending;
  assign results = {256'd0, visited_q, found_q};

  always_ff @(posedge ha_pclock) begin
    case (state_q)
      Ask: {state_q, scanned_q, unanswered_q} <= {Load, count_t'(0), size};
      Load: if (group_idle) state_q <= Keys;
      Keys: begin
        scanned_q <= scanned_q + count_t'(scanning);
        if (has_keys) state_q <= Work;
      end
      Work: begin
        unanswered_q <= unanswered_q - count_t'(answer.valid);
        found_q <= found_q + word_t'(answer.valid && answer.outcome != Missing);
        visited_q <= visited_q + word_t'(visit);
        if (all_answered) state_q <= Store;
      end
      Store:
      if (group_idle) begin
        address_q <= address_q + word_t'({size, 5'd0});
        left_q <= left_q - word_t'(size);
        state_q <= left_q == word_t'(size) ? Finished : Ask;
      end
      default: ;
    endcase

    if (start) begin
      address_q <= lookups;
      left_q <= count;
      found_q <= '0;
      visited_q <= '0;
      state_q <= is_valid && count != '0 ? Ask : Finished;
    end
  end

  transfer_t lane_transfer, key_transfer, group_transfer;
  lane_t done_lane, lane;
  assign group_transfer = {1'b1, lane_t'(0), 3'd0, working, 1'b1, size, 5'd0, address_q};

  kv_transfers transfers (
      .clk_i(ha_pclock),
      .start_i(start),
      .transfer_i(state_q == Ask || all_answered ? group_transfer :
                  working ? lane_transfer : key_transfer),
      .full_o(transfers_full),
      .whole_group_i(!working),
      .group_idle_o(group_idle),
      .done_o(transfer_done),
      .done_lane_o(done_lane),
      .request_o(request),
      .request_ready_i(request_ready),
      .completion_i(completion)
  );

  index_t lane_index, index;
  assign index = working ? lane_index : index_t'(first + scanned_q);

  lookup_t lookup;
  place_t [1:0] places;
  word_t [1:0] words;
  place_t aim_place;
  word_t held_word;
  logic aim, key_is_held;

  kv_sequencer sequencer (
      .clk_i(ha_pclock),
      .start_i(start),
      .buckets_i(buckets),
      .bucket_bits_i(bucket_bits[5:0]),
      .link_i(link[0]),
      .seed_i(arguments[6:5]),
      .begin_i(has_keys),
      .first_i(first),
      .end_i(first + size),
      .index_o(lane_index),
      .lookup_i(lookup),
      .key_is_held_i(key_is_held),
      .held_word_i(held_word),
      .answer_o(answer),
      .visit_o(visit),
      .transfer_o(lane_transfer),
      .wake_i(working && transfer_done),
      .wake_lane_i(done_lane),
      .lane_o(lane),
      .place_o(places),
      .word_i(words),
      .aim_o(aim),
      .aim_place_o(aim_place)
  );

  half_line_t window_data, group_data;
  assign drain_data = working ? window_data : group_data;

  kv_windows windows (
      .clk_i(ha_pclock),
      .fill_i({fill.valid && working, fill.id, fill.half}),
      .fill_data_i(fill_data),
      .drain_i({drain.valid && working, drain.id, drain.half}),
      .drain_data_o(window_data),
      .lane_i(lane),
      .place_i(places),
      .word_o(words),
      .aim_i(aim),
      .aim_place_i(aim_place)
  );

  kv_group group (
      .clk_i(ha_pclock),
      .fill_i({fill.valid && state_q == Load, fill.id, fill.half}),
      .fill_data_i(fill_data),
      .drain_i({drain.valid && !working, drain.id, drain.half}),
      .drain_data_o(group_data),
      .index_i(index),
      .lookup_o(lookup),
      .answer_i(answer)
  );

  kv_keys keys (
      .clk_i(ha_pclock),
      .begin_i(state_q == Load),
      .step_i(scanning),
      .index_i(index),
      .lookup_i(lookup),
      .transfer_o(key_transfer),
      .fill_i({fill.valid && state_q == Keys, fill.id, fill.half}),
      .fill_data_i(fill_data),
      .held_o(key_is_held),
      .place_i(places[0][7:0]),
      .word_o(held_word)
  );

endmodule
