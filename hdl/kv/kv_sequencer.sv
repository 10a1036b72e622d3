// One datapath for all of the lanes. It takes a lane whose memory has answered, runs that lookup a
// step in each cycle until it needs memory again, and parks it.
module kv_sequencer
  import caper_psl_pkg::*;
  import kv_pkg::*;
(
    input  logic             clk_i,
    input  logic             start_i,
    // The table
    input  word_t            buckets_i,
    input  logic       [5:0] bucket_bits_i,
    input  logic             link_i,
    input  word_t      [1:0] seed_i,
    // The group, whose lookups are those from first_i to just before end_i
    input  logic             begin_i,
    input  count_t           first_i,
    input  count_t           end_i,
    output index_t           index_o,
    input  lookup_t          lookup_i,
    input  logic             key_is_held_i,
    input  word_t            held_word_i,
    output answer_t          answer_o,
    output logic             visit_o,
    // Memory
    output transfer_t        transfer_o,
    input  logic             wake_i,
    input  lane_t            wake_lane_i,
    // The windows
    output lane_t            lane_o,
    output place_t     [1:0] place_o,
    input  word_t      [1:0] word_i,
    output logic             aim_o,
    output place_t           aim_place_o
);

  typedef enum logic [4:0] {
    Take,
    AskKey,
    Hash,
    Mix,
    AskBucket,
    Bucket,
    Follow,
    MatchHash,
    MatchSize,
    Plan,
    AskOurs,
    AskTheirs,
    Compare,
    Deliver,
    CopyIn,
    CopyOut,
    Conclude
  } step_e;

  // All that a parked lane keeps.
  typedef struct packed {
    step_e  step;
    index_t index;
    size_t  done;  // Bytes of a long key or value, in earlier parts.
    size_t  value_size;
    word_t  node;
    word_t  next;
    word_t  value;
    sip_t   sip;
  } progress_t;

  progress_t parked_q[Lanes];
  progress_t now_q;
  logic running_q;
  logic [7:0] at_q;  // Bytes within the part of a key, or rounds of mixing.
  logic [5:0] fresh_lanes_q;
  count_t taken_q, end_q;
  lane_t woken;
  logic none_woken, unused_full, starts_fresh;

  assign starts_fresh = fresh_lanes_q != '0 && taken_q != end_q;

  caper_fifo #(
      .item_t(lane_t),
      .Depth (Lanes)
  ) woken_lanes (
      .clk_i,
      .rst_ni (!start_i),
      .push_i (wake_i),
      .item_i (wake_lane_i),
      .pop_i  (!running_q && !starts_fresh),
      .item_o (woken),
      .empty_o(none_woken),
      .full_o (unused_full)
  );

  // The key
  size_t key_left;
  logic [7:0] key_part, part_left;
  logic key_is_long, key_goes_on;
  word_t key_word, word_mask, hash, our_key, their_key;
  assign key_left = lookup_i.key_size - now_q.done;
  assign key_is_long = lookup_i.key_size > KeyBytes;
  assign key_goes_on = key_left > KeyBytes;
  assign key_part = 8'(key_goes_on ? KeyBytes : key_left);
  assign part_left = key_part - at_q;
  assign key_word = key_is_held_i ? held_word_i : word_i[0];
  assign word_mask = part_left >= 8 ? '1 : ~({64{1'b1}} << {part_left[2:0], 3'd0});
  assign hash = now_q.sip[0] ^ now_q.sip[1] ^ now_q.sip[2] ^ now_q.sip[3];
  assign our_key = lookup_i.key + word_t'(now_q.done);
  assign their_key = now_q.node + word_t'(NodeBytes);

  // The node, which has been read as far as the end of its header's last line
  place_t node_place, key_end, held, wanted;
  outcome_e outcome;
  logic moves_value, is_small;
  assign node_place = place_t'(now_q.node[6:0]);
  assign key_end = place_t'(NodeBytes + lookup_i.key_size);
  assign held = place_t'(NodeBytes) + {3'd0, 7'(-their_key[6:0])};
  assign outcome = now_q.value_size > lookup_i.capacity ? TooLarge :
      now_q.value_size == '0 || now_q.value != '0 ? Delivered : Elsewhere;
  assign moves_value = outcome == Delivered && now_q.value_size != '0;
  assign is_small = moves_value && !key_is_long &&
      now_q.value == now_q.node + word_t'(key_end) &&
      now_q.value_size <= DataBytes - size_t'(key_end);
  assign wanted = key_end + (is_small ? place_t'(now_q.value_size) : '0);

  // A value that is not small goes in parts that end with the buffer's lines.
  word_t copy_from, copy_to;
  size_t copy_left, copy_room, copy_part;
  assign copy_from = now_q.value + word_t'(now_q.done);
  assign copy_to = lookup_i.buffer + word_t'(now_q.done);
  assign copy_left = now_q.value_size - now_q.done;
  assign copy_room = DataBytes - size_t'(copy_to[6:0]);
  assign copy_part = copy_left < copy_room ? copy_left : copy_room;

  word_t bucket;
  assign bucket = buckets_i + ((hash >> (7'd64 - 7'(bucket_bits_i))) << 3);

  always_comb begin
    place_o[0] = {KeyLine, lookup_i.key[6:0]} + place_t'(at_q);
    place_o[1] = (key_is_long ? place_t'(their_key[6:0]) : node_place + place_t'(NodeBytes)) +
        place_t'(at_q);
    case (now_q.step)
      Bucket: place_o[0] = place_t'(bucket[6:0]);
      MatchHash: place_o = {node_place + NodeHash, node_place + place_t'({link_i, 3'd0})};
      MatchSize: place_o = {node_place + NodeValue, node_place + NodeSizes};
      default: ;
    endcase
  end

  assign index_o = now_q.index;
  assign visit_o = running_q && now_q.step == MatchHash;
  assign aim_o = running_q && (now_q.step == Deliver || now_q.step == CopyOut);
  assign aim_place_o = (now_q.step == Deliver ? node_place + key_end : place_t'(copy_from[6:0])) -
      place_t'(copy_to[6:0]);
  assign answer_o = now_q.step == Conclude ? {running_q, now_q.index, outcome, now_q.value_size} :
      {running_q && now_q.step == Follow && now_q.next == '0, now_q.index, Missing, size_t'(0)};

  // One adder chain serves for every kind of round.
  word_t absorbed;
  assign absorbed = now_q.step == Mix ? '0 :
      key_word & word_mask | (part_left < 8 ? {lookup_i.key_size[7:0], 56'd0} : '0);

  function automatic transfer_t range(logic write, word_t address, logic [13:0] bytes,
                                      logic [2:0] line = '0);
    return {1'b1, lane_o, line, write, now_q.step != AskOurs, bytes, address};
  endfunction

  transfer_t transfer_d;
  step_e step_d;

  always_comb begin
    transfer_d = '0;
    step_d = now_q.step;
    case (now_q.step)
      Take: step_d = AskKey;
      AskKey: begin
        if (key_part != '0 && !key_is_held_i) transfer_d = range(1'b0, our_key, 14'(key_part), KeyLine);
        step_d = Hash;
      end
      Hash: if (part_left < 8) step_d = key_goes_on ? AskKey : Mix;
      Mix: if (at_q == 2) step_d = AskBucket;
      AskBucket: {transfer_d, step_d} = {range(1'b0, bucket, 14'd8), Bucket};
      Bucket: step_d = Follow;
      Follow: begin
        if (now_q.next != '0) transfer_d = range(1'b0, now_q.next, 14'(NodeBytes));
        step_d = now_q.next != '0 ? MatchHash : Take;
      end
      MatchHash: step_d = word_i[1] == hash ? MatchSize : Follow;
      MatchSize: step_d = word_i[0][31:0] == lookup_i.key_size ? Plan : Follow;
      Plan: begin
        if (!key_is_long && wanted > held) begin
          transfer_d = range(1'b0, now_q.node + word_t'(held), {4'd0, wanted - held},
                             3'((node_place + held) >> 7));
        end
        step_d = key_is_long ? AskOurs : Compare;
      end
      AskOurs: {transfer_d, step_d} = {range(1'b0, our_key, 14'(key_part), KeyLine), AskTheirs};
      AskTheirs: begin
        transfer_d = range(1'b0, their_key + word_t'(now_q.done), 14'(key_part));
        step_d = Compare;
      end
      Compare:
      if (((key_word ^ word_i[1]) & word_mask) != '0) step_d = Follow;
      else if (part_left <= 8) step_d = key_goes_on ? AskOurs : Deliver;
      Deliver: begin
        if (is_small) transfer_d = range(1'b1, copy_to, 14'(now_q.value_size));
        step_d = moves_value && !is_small ? CopyIn : Conclude;
      end
      CopyIn: {transfer_d, step_d} = {range(1'b0, copy_from, 14'(copy_part)), CopyOut};
      CopyOut: begin
        transfer_d = range(1'b1, copy_to, 14'(copy_part));
        step_d = copy_part == copy_left ? Conclude : CopyIn;
      end
      default: step_d = Take;
    endcase
  end

  always_ff @(posedge clk_i) begin
    transfer_o.valid <= 1'b0;
    if (running_q) begin
      transfer_o <= transfer_d;
      running_q <= !(transfer_d.valid && transfer_d.last);
      now_q.step <= step_d;
      at_q <= step_d != now_q.step ? '0 : at_q + (now_q.step == Mix ? 8'd1 : 8'd8);
      case (now_q.step)
        Take: begin
          if (taken_q == end_q) running_q <= 1'b0;
          else taken_q <= taken_q + 1'b1;
          now_q.index <= index_t'(taken_q);
          now_q.sip <= sip_start(seed_i[0], seed_i[1]);
          now_q.done <= '0;
        end
        Hash, Mix:
        if (step_d == AskKey) now_q.done <= now_q.done + KeyBytes;
        else begin
          now_q.sip <= sip_compress(now_q.sip, absorbed) ^
              {64'd0, now_q.step == Hash && step_d == Mix ? 64'hff : 64'd0, 128'd0};
        end
        Bucket, MatchHash: now_q.next <= word_i[0];
        Follow: now_q.node <= now_q.next;
        MatchSize: {now_q.value, now_q.value_size, now_q.done} <= {word_i[1], word_i[0][63:32], 32'd0};
        Compare: if (step_d != Compare) now_q.done <= step_d == AskOurs ? now_q.done + KeyBytes : '0;
        CopyOut: now_q.done <= now_q.done + copy_part;
        default: ;
      endcase
    end else if (starts_fresh || !none_woken) begin
      parked_q[lane_o] <= now_q;
      running_q <= 1'b1;
      if (starts_fresh) begin
        fresh_lanes_q <= fresh_lanes_q - 1'b1;
        lane_o <= lane_t'(fresh_lanes_q - 1'b1);
        now_q.step <= Take;
      end else if (woken != lane_o) begin
        lane_o <= woken;
        now_q  <= parked_q[woken];
      end
    end

    if (begin_i) {fresh_lanes_q, taken_q, end_q} <= {6'(Lanes), first_i, end_i};
    if (start_i) {fresh_lanes_q, running_q, transfer_o.valid} <= '0;
  end

endmodule
