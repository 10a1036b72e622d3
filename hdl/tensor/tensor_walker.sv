// Cuts a transfer into pieces, one in a cycle: parts of a line to load, or aligned powers of two to
// store. An empty transfer has one piece of no bytes.
module tensor_walker
  import caper_psl_pkg::*;
  import tensor_pkg::*;
(
    input  logic            clk_i,
    input  logic            start_i,
    input  logic            waiting_i,
    input  transfer_t       transfer_i,
    output logic            taken_o,
    output logic            valid_o,
    input  logic            ready_i,
    output logic            store_o,
    output logic      [1:0] slot_o,
    output mark_e           mark_o,
    output word_t           address_o,
    output count_t          place_o,
    output logic      [7:0] bytes_o,
    output logic            first_o,
    output logic            last_o
);

  count_t run_bytes_q, left_q;
  axes_t counts_q, done_q;
  strides_t pitches_q, starts_q;
  logic ends_run, more;
  logic [1:0] level;

  assign bytes_o = left_q == '0 ? '0 : store_o ? write_size(address_o[6:0], word_t'(left_q)) :
      8'(least(left_q, 128 - count_t'(address_o[6:0])));
  assign ends_run = count_t'(bytes_o) == left_q;
  assign last_o = ends_run && (!more || left_q == '0);
  assign taken_o = waiting_i && (!valid_o || (ready_i && last_o));

  always_comb begin
    {more, level} = '0;
    for (int i = 3; i >= 0; i--) if (done_q[i] + 1 != counts_q[i]) {more, level} = {1'b1, 2'(i)};
  end

  always_ff @(posedge clk_i) begin
    if (valid_o && ready_i) begin
      first_o <= 1'b0;
      valid_o <= !last_o;
      place_o <= place_o + count_t'(bytes_o);
      left_q <= ends_run ? run_bytes_q : left_q - count_t'(bytes_o);
      address_o <= ends_run ? starts_q[level] + pitches_q[level] : address_o + word_t'(bytes_o);
      for (int i = 0; i < 4; i++) begin
        if (ends_run && i <= int'(level)) begin
          starts_q[i] <= starts_q[level] + pitches_q[level];
          done_q[i]   <= i == int'(level) ? done_q[i] + 1 : '0;
        end
      end
    end
    if (taken_o) begin
      {valid_o, first_o} <= '1;
      {store_o, slot_o, place_o} <= {transfer_i.store, transfer_i.slot, transfer_i.place};
      mark_o <= transfer_i.mark;
      {address_o, run_bytes_q, counts_q, pitches_q} <= transfer_i.box;
      left_q <= transfer_i.box.run_bytes;
      starts_q <= {4{transfer_i.box.address}};
      done_q <= '0;
    end
    if (start_i) valid_o <= 1'b0;
  end

endmodule
