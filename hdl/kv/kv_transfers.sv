// Cuts ranges into commands, one in a cycle, and tells when all of a lane's are done.
module kv_transfers
  import caper_psl_pkg::*;
  import caper_engine_pkg::*;
  import kv_pkg::*;
(
    input  logic        clk_i,
    input  logic        start_i,
    input  transfer_t   transfer_i,
    output logic        full_o,
    // The ranges have all of the ids, and count as lane 0's.
    input  logic        whole_group_i,
    output logic        group_idle_o,
    output logic        done_o,
    output lane_t       done_lane_o,
    output request_t    request_o,
    input  logic        request_ready_i,
    input  completion_t completion_i
);

  transfer_t head;
  logic [13:0] sent_bytes_q, left;
  id_t sent_lines_q;
  word_t address;
  logic [7:0] size;
  logic empty, sending, ending;

  // A lane has at most two ranges at once.
  caper_fifo #(
      .item_t(transfer_t),
      .Depth (2 * Lanes)
  ) waiting (
      .clk_i,
      .rst_ni (!start_i),
      .push_i (transfer_i.valid),
      .item_i (transfer_i),
      .pop_i  (ending),
      .item_o (head),
      .empty_o(empty),
      .full_o
  );

  assign address = head.address + word_t'(sent_bytes_q);
  assign left = head.bytes - sent_bytes_q;
  assign size = head.write ? write_size(address[6:0], word_t'(left)) : 8'd128 - 8'(address[6:0]);
  assign sending = !empty && request_ready_i;
  assign ending = sending && 14'(size) >= left;
  assign request_o = {
    !empty,
    id_t'({head.lane, head.line} + sent_lines_q),
    OrderPage,
    head.write ? {OpWriteNa, size, address} : {OpReadClNa, 8'd128, address[63:7], 7'd0}
  };

  // Each counts a lane's commands, modulo 128. They meet when it has none in flight.
  logic [Lanes-1:0][6:0] sent_q, answered_q;
  logic [Lanes-1:0] all_sent_q;

  lane_t sender;
  assign sender = whole_group_i ? '0 : head.lane;
  assign group_idle_o = empty && sent_q[0] == answered_q[0];
  assign done_lane_o = whole_group_i ? '0 : completion_i.id[7:3];
  assign done_o = completion_i.valid && all_sent_q[done_lane_o] &&
      answered_q[done_lane_o] + 1'b1 == sent_q[done_lane_o];

  always_ff @(posedge clk_i) begin
    if (sending) begin
      sent_bytes_q <= ending ? '0 : sent_bytes_q + 14'(size);
      sent_lines_q <= ending ? '0 : sent_lines_q + id_t'(7'(address[6:0] + size[6:0]) == '0);
      sent_q[sender] <= sent_q[sender] + 1'b1;
      all_sent_q[sender] <= ending && head.last;
    end
    if (completion_i.valid) answered_q[done_lane_o] <= answered_q[done_lane_o] + 1'b1;
    if (start_i) begin
      sent_bytes_q <= '0;
      sent_lines_q <= '0;
      sent_q <= '0;
      answered_q <= '0;
    end
  end

  logic unused_fields;
  assign unused_fields = ^{head.valid, completion_i.code, completion_i.id[2:0]};

endmodule
