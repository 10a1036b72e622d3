// memcopy-rtl: copies any range of bytes. Its job is caper_memcopy_job in caper/afu/memcopy.h.
// Source lines arrive in a ring, in any order, and are realigned on their way out.
module memcopy_afu
  import caper_psl_pkg::*;
  import caper_engine_pkg::*;
(
    `include "caper_psl_ports.svh"
);

  localparam int unsigned SlotBits = 6;
  localparam int unsigned Slots = 1 << SlotBits;

  // Line n of the destination is cut from ring lines n and n + 1, `shift` bytes into the first.
  // Line numbers count modulo twice the ring, to tell full from empty.
  typedef logic [SlotBits:0] line_t;
  typedef logic [SlotBits-1:0] slot_t;

  logic start, request_ready;
  arguments_t arguments;
  status_e status;
  request_t request;
  completion_t completion;
  beat_t fill, drain;
  half_line_t fill_data, drain_data;

  caper_shell #(.DeviceId(16'h0001)) shell (.results('0), .*);

  word_t source, destination, length;
  assign source = arguments[0];
  assign destination = arguments[1];
  assign length = arguments[2];

  logic [56:0] read_line_q;
  logic [57:0] reads_left_q;
  word_t write_address_q, bytes_left_q;
  logic [6:0] shift_q;
  line_t requested_q, arrived_q, written_q, retired_q;
  logic [Slots-1:0] present_q;
  // A partial line takes up to 14 writes. It is finished when its two counts are equal.
  logic [Slots-1:0][3:0] writes_sent_q, writes_done_q;

  logic [7:0] size;
  logic can_read, can_write;
  assign size = write_size(write_address_q[6:0], bytes_left_q);
  assign can_read = reads_left_q != '0 && line_t'(requested_q - retired_q) != line_t'(Slots);
  assign can_write = bytes_left_q != '0 &&
      (line_t'(arrived_q - written_q) >= 2 || (reads_left_q == '0 && arrived_q == requested_q));
  assign status = bytes_left_q == '0 ? StatusDone : StatusPending;

  // An id is a slot, with the top bit set for a write.
  assign request = can_write ?
      {1'b1, 2'b10, slot_t'(written_q), OrderPage, OpWriteNa, size, write_address_q} :
      {can_read, 2'b00, slot_t'(requested_q), OrderPage, OpReadClNa, 8'd128, read_line_q, 7'd0};

  always_ff @(posedge ha_pclock) begin
    if (request_ready && can_write) begin
      write_address_q <= write_address_q + word_t'(size);
      bytes_left_q <= bytes_left_q - word_t'(size);
      writes_sent_q[slot_t'(written_q)] <= writes_sent_q[slot_t'(written_q)] + 1'b1;
      if (7'(write_address_q[6:0] + size[6:0]) == '0) written_q <= written_q + 1'b1;
    end else if (request_ready && can_read) begin
      read_line_q  <= read_line_q + 1'b1;
      reads_left_q <= reads_left_q - 1'b1;
      requested_q  <= requested_q + 1'b1;
    end

    if (completion.valid && completion.id[7]) begin
      writes_done_q[slot_t'(completion.id)] <= writes_done_q[slot_t'(completion.id)] + 1'b1;
    end else if (completion.valid) begin
      present_q[slot_t'(completion.id)] <= 1'b1;
    end

    if (present_q[slot_t'(arrived_q)]) begin
      present_q[slot_t'(arrived_q)] <= 1'b0;
      arrived_q <= arrived_q + 1'b1;
    end
    if (retired_q != written_q &&
        writes_sent_q[slot_t'(retired_q)] == writes_done_q[slot_t'(retired_q)]) begin
      retired_q <= retired_q + 1'b1;
    end

    if (start) begin
      read_line_q <= source[63:7];
      reads_left_q <= length == '0 ? '0 :
          58'(length[63:7]) + ((58'(source[6:0]) + 58'(length[6:0]) + 58'd127) >> 7);
      write_address_q <= destination;
      bytes_left_q <= length;
      shift_q <= source[6:0] - destination[6:0];
      // If the first byte sits earlier in its source line, ring line 0 holds nothing.
      requested_q <= line_t'(source[6:0] < destination[6:0]);
      arrived_q <= line_t'(source[6:0] < destination[6:0]);
      written_q <= '0;
      retired_q <= '0;
      present_q <= '0;
      writes_sent_q <= '0;
      writes_done_q <= '0;
    end
  end

  half_line_t ring_q[2*Slots];
  half_line_t first_q, second_q;
  logic [SlotBits:0] first_half;
  logic align_q;
  assign first_half = {slot_t'(drain.id), drain.half} + (SlotBits + 1)'(shift_q[6]);

  always_ff @(posedge ha_pclock) begin
    if (fill.valid) ring_q[{slot_t'(fill.id), fill.half}] <= fill_data;
    align_q <= drain.valid;
    if (drain.valid) begin
      first_q  <= ring_q[first_half];
      second_q <= ring_q[first_half+1'b1];
    end
    if (align_q) drain_data <= half_line_from(first_q, second_q, shift_q[5:0]);
  end

  logic unused_fields;
  assign unused_fields = ^{
    arguments[6:3], completion.code, completion.id[6], fill.id[7:6], drain.id[7:6]
  };

endmodule
