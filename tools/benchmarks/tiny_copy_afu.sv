// The least that copies: whole, aligned lines of one caper_memcopy_job at a time from the doorbell,
// with no parity and no recovery from faults. Each tag reads a line, writes it, and takes the next.
module tiny_copy_afu
  import caper_psl_pkg::*;
(
    `include "caper_psl_ports.svh"
);
  localparam logic [6:0] Tags = 64;
  localparam logic [7:0] JobTag = 64, StatusTag = 65, InterruptTag = 66;

  half_line_t halves[2*Tags];
  logic [31:0] offsets[Tags];
  logic [Tags-1:0] is_writing;
  word_t job, source, target;
  logic [31:0] length, asked, written;
  logic [6:0] started;
  logic interrupts;

  assign {ah_ctagpar, ah_compar, ah_ceapar, ah_mmdatapar, ah_brpar, ah_paren} = '0;
  assign {ah_cch, ah_jerror, ah_jcack, ah_jyield, ah_tbreq} = '0;
  assign {ah_cabt, ah_brlat} = {OrderPage, 4'd1};

  task automatic send(logic [12:0] opcode, logic [7:0] tag, word_t address);
    {ah_cvalid, ah_com, ah_ctag, ah_cea, ah_csize} <= {1'b1, opcode, tag, address, tag == StatusTag ? 12'd64 : 12'd128};
  endtask

  task automatic read_next(logic [5:0] tag);
    send(OpReadClNa, 8'(tag), source + 64'(asked));
    offsets[tag] <= asked;
    asked <= asked + 128;
  endtask

  logic [7:0] wanted;
  wire [5:0] answered = ha_rtag[5:0];

  always_ff @(posedge ha_pclock) begin
    ah_cvalid <= 1'b0;
    if (ha_rvalid && ha_rtag < JobTag) begin
      is_writing[answered] <= !is_writing[answered];
      if (!is_writing[answered]) send(OpWriteNa, ha_rtag, target + 64'(offsets[answered]));
      else if (asked != length) read_next(answered);
      else if (written + 128 == length) send(OpWriteNa, StatusTag, job + 64);
      if (is_writing[answered]) written <= written + 128;
    end else if (ha_rvalid) begin
      if (ha_rtag == JobTag) {started, asked, written, is_writing} <= '0;
      if (ha_rtag == StatusTag && interrupts) send(OpInterrupt, InterruptTag, 1);
    end else if (started != Tags && asked != length) begin
      read_next(started[5:0]);
      started <= started + 1;
    end

    if (ha_bwvalid && ha_bwtag != JobTag) halves[{ha_bwtag[5:0], ha_bwad[0]}] <= ha_bwdata;
    if (ha_bwvalid && ha_bwtag == JobTag && ha_bwad == 0) begin
      {source, target} <= {word_of(ha_bwdata, 0), word_of(ha_bwdata, 1)};
      length <= 32'(word_of(ha_bwdata, 2));
      interrupts <= word_of(ha_bwdata, 7) != 0;
    end
    wanted <= {ha_brtag[6:0], ha_brad[0]};
    ah_brdata <= wanted[7] ? 512'(swap_bytes(1)) : halves[wanted[6:0]];

    ah_mmack <= ha_mmval;
    // The descriptor asks for one interrupt, dedicated mode and registers.
    ah_mmdata <= ha_mmad == 0 ? 64'h0001_0001_0000_8010 : 64'(ha_mmad == 12) << 56;
    if (ha_mmval && !ha_mmrnw) begin
      job <= ha_mmdata;
      send(OpReadClNa, JobTag, ha_mmdata);
    end
    ah_jdone <= ha_jval && ha_jcom == JobReset;
    if (ha_jval) {ah_jrunning, started} <= {ha_jcom == JobStart, Tags};
  end
endmodule
