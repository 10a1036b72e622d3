// Moves boxes between the program and the scratchpad, in order. Lines arrive in a ring in any
// order, and pieces that share a line share its read.
module tensor_mover
  import caper_psl_pkg::*;
  import caper_engine_pkg::*;
  import tensor_pkg::*;
(
    input  logic              clk_i,
    input  logic              start_i,
    input  logic              push_i,
    input  transfer_t         transfer_i,
    output logic              full_o,
    // Loads
    output write_t            write_o,
    output logic        [1:0] write_slot_o,
    output line_t             write_data_o,
    output mark_e             mark_o,
    // Stores, whose slot says which of the output's two buffers they empty.
    output logic        [1:0] storing_o,
    output count_t            drain_place_o,
    // The shell
    output request_t          request_o,
    input  logic              request_ready_i,
    input  completion_t       completion_i,
    input  beat_t             fill_i,
    input  half_line_t        fill_data_i,
    input  beat_t             drain_i
);

  // An id is one of these, with the top bit set for a store.
  typedef logic [6:0] ticket_t;

  typedef struct packed {
    logic       new_line;
    mark_e      mark;
    logic [1:0] slot;
    logic [6:0] offset;
    logic [7:0] bytes;
    count_t     place;
  } piece_t;

  transfer_t next;
  piece_t piece, oldest;
  logic [7:0] bytes;
  word_t address;
  logic no_transfers, taken, valid, ready, store, first, last, no_pieces, too_many_pieces;

  caper_fifo #(
      .item_t(transfer_t),
      .Depth (16)
  ) transfers (
      .clk_i,
      .rst_ni (!start_i),
      .push_i,
      .item_i (transfer_i),
      .pop_i  (taken),
      .item_o (next),
      .empty_o(no_transfers),
      .full_o
  );

  tensor_walker walker (
      .clk_i,
      .start_i,
      .waiting_i (!no_transfers),
      .transfer_i(next),
      .taken_o   (taken),
      .valid_o   (valid),
      .ready_i   (ready),
      .store_o   (store),
      .slot_o    (piece.slot),
      .mark_o    (piece.mark),
      .address_o (address),
      .place_o   (piece.place),
      .bytes_o   (bytes),
      .first_o   (first),
      .last_o    (last)
  );

  logic [56:0] line_q;
  ticket_t requested_q, retired_q, stored_q, due;
  logic [127:0] arrived_q, in_flight_q, side_q;
  logic [1:0] unsent_q;
  logic has_room, retiring;

  assign piece.offset = address[6:0];
  assign piece.bytes = bytes;
  assign piece.new_line = bytes != '0 && (first || address[63:7] != line_q);
  // The ring keeps the line that was retired last, for the pieces that share it.
  assign has_room = store ? !in_flight_q[stored_q] :
      !too_many_pieces && ticket_t'(requested_q + 1'b1) != retired_q;
  assign ready = has_room && (request_ready_i || !(store || piece.new_line));
  assign request_o = store ?
      {valid && has_room, 1'b1, stored_q, OrderPage, OpWriteNa, piece.bytes, address} :
      {valid && has_room && piece.new_line, 1'b0, requested_q, OrderPage, OpReadClNa, 8'd128,
       address[63:7], 7'd0};
  assign storing_o = unsent_q | {(in_flight_q & side_q) != '0, (in_flight_q & ~side_q) != '0};

  caper_fifo #(
      .item_t(piece_t),
      .Depth (512)
  ) pieces (
      .clk_i,
      .rst_ni (!start_i),
      .push_i (valid && ready && !store),
      .item_i (piece),
      .pop_i  (retiring),
      .item_o (oldest),
      .empty_o(no_pieces),
      .full_o (too_many_pieces)
  );

  assign due = oldest.new_line ? retired_q : retired_q - 1'b1;
  assign retiring = !no_pieces && (!oldest.new_line || arrived_q[due]);

  word_t [7:0] lower_q[128], upper_q[128];
  count_t line_places_q[128];
  assign drain_place_o = line_places_q[ticket_t'(drain_i.id)] + (drain_i.half ? 64 : 0);

  function automatic word_t [7:0] words_of(half_line_t data);
    for (int i = 0; i < 8; i++) words_of[i] = word_of(data, 3'(i));
  endfunction

  always_ff @(posedge clk_i) begin
    if (fill_i.valid && !fill_i.half) lower_q[ticket_t'(fill_i.id)] <= words_of(fill_data_i);
    if (fill_i.valid && fill_i.half) upper_q[ticket_t'(fill_i.id)] <= words_of(fill_data_i);
    if (valid && ready && store) line_places_q[stored_q] <= piece.place - count_t'(piece.offset);
    if (retiring) write_data_o <= {upper_q[due], lower_q[due]} >> {oldest.offset, 3'd0};
  end

  always_ff @(posedge clk_i) begin
    if (push_i && !full_o && transfer_i.store) unsent_q[transfer_i.slot[0]] <= 1'b1;
    if (valid && ready && store) begin
      stored_q <= stored_q + 1'b1;
      in_flight_q[stored_q] <= 1'b1;
      side_q[stored_q] <= piece.slot[0];
      if (last) unsent_q[piece.slot[0]] <= 1'b0;
    end else if (valid && ready && piece.new_line) begin
      requested_q <= requested_q + 1'b1;
      line_q <= address[63:7];
    end
    if (completion_i.valid && completion_i.id[7]) in_flight_q[ticket_t'(completion_i.id)] <= 1'b0;
    if (completion_i.valid && !completion_i.id[7]) arrived_q[ticket_t'(completion_i.id)] <= 1'b1;

    write_o <= {retiring && oldest.bytes != '0, oldest.place, oldest.bytes};
    write_slot_o <= oldest.slot;
    mark_o <= retiring ? oldest.mark : NoMark;
    if (retiring && oldest.new_line) begin
      arrived_q[due] <= 1'b0;
      retired_q <= retired_q + 1'b1;
    end

    if (start_i) begin
      {requested_q, retired_q, stored_q, unsent_q} <= '0;
      arrived_q <= '0;
      in_flight_q <= '0;
      write_o.valid <= 1'b0;
      mark_o <= NoMark;
    end
  end

  logic unused_fields;
  assign unused_fields = ^{completion_i.code, fill_i.id[7], drain_i.id[7], drain_i.valid};

endmodule
