// An AFU with the ports of CAPI 2.0, which copies by DMA, 512 bytes at a time. Its WED points at
// a line with the source, the destination and the number of such blocks; see dma_copy.c.
// It lists every port, and numbers their bits as IBM does.
// verilator lint_off UNUSEDSIGNAL
// verilator lint_off LITENDIAN
module dma_copy_afu (
    input ha_pclock,
    output logic ah_cvalid, output [0:7] ah_ctag, output logic [0:12] ah_com,
    output [0:2] ah_cabt, output logic [0:63] ah_cea, output [0:15] ah_cch,
    output [0:11] ah_csize, output [0:3] ah_cpagesize, input [0:7] ha_croom,
    output ah_ctagpar, ah_compar, ah_ceapar,
    input ha_brvalid, ha_brtagpar, input [0:7] ha_brtag, input [0:5] ha_brad,
    output [0:3] ah_brlat, output [0:1023] ah_brdata, output [0:15] ah_brpar,
    input ha_bwvalid, ha_bwtagpar, input [0:7] ha_bwtag, input [0:5] ha_bwad,
    input [0:1023] ha_bwdata, input [0:15] ha_bwpar,
    input ha_rvalid, ha_rtagpar, ha_rditagpar, input [0:7] ha_rtag, ha_response, ha_response_ext,
    input [0:8] ha_rcredits, ha_rditag, input [0:3] ha_rpagesize,
    input ha_mmval, ha_mmcfg, ha_mmrnw, ha_mmdw, ha_mmadpar, ha_mmdatapar,
    input [0:23] ha_mmad, input [0:63] ha_mmdata,
    output logic ah_mmack, output logic [0:63] ah_mmdata, output ah_mmdatapar,
    input ha_jval, ha_jcompar, ha_jeapar, input [0:7] ha_jcom, input [0:63] ha_jea,
    output logic ah_jrunning, ah_jdone, output logic [0:63] ah_jerror,
    output ah_jcack, ah_tbreq, ah_paren,
    output logic d0h_dvalid, output [0:9] d0h_req_utag, output logic [0:8] d0h_req_itag,
    output logic [0:2] d0h_dtype, output [0:9] d0h_dsize, output logic [0:1023] d0h_ddata,
    output [0:5] d0h_datomic_op, output d0h_datomic_le,
    input hd0_sent_utag_valid, input [0:9] hd0_sent_utag, input [0:2] hd0_sent_utag_sts,
    input hd0_cpl_valid, input [0:9] hd0_cpl_utag, hd0_cpl_size, hd0_cpl_laddr, hd0_cpl_byte_count,
    input [0:2] hd0_cpl_type, input [0:1023] hd0_cpl_data
);
  localparam logic [7:0] Reset = 8'h80, Start = 8'h90, Done = 8'h00, Paged = 8'h0A;
  localparam logic [12:0] Intreq = 13'h0000, Restart = 13'h0001, ReadClNa = 13'h0A00;
  localparam logic [12:0] XlatRead = 13'h1F00, XlatWrite = 13'h1F01;
  localparam logic [2:0] DmaRead = 0, DmaFirstBeat = 1, DmaLaterBeat = 2, WriteSent = 1;

  enum logic [2:0] {Idle, Choose, Send, Await, Receive, Transmit, AwaitSent} state;
  logic [12:0] opcode;  // The command in hand.
  logic is_restarting;
  logic [63:0] address, source, destination, blocks;
  logic [0:1023] block[4];
  logic [1:0] beat;

  assign {ah_paren, ah_ctagpar, ah_compar, ah_ceapar, ah_mmdatapar, ah_brpar, ah_brdata} = 0;
  assign {ah_ctag, ah_cabt, ah_cch, ah_cpagesize, ah_brlat, ah_jcack, ah_tbreq} = 0;
  assign {d0h_req_utag, d0h_datomic_op, d0h_datomic_le} = 0;
  assign ah_csize = 128;
  assign d0h_dsize = 512;

  function automatic logic [63:0] little_endian(logic [63:0] bytes);
    return {<<8{bytes}};
  endfunction

  task automatic send(logic [12:0] command, logic [63:0] at);
    {opcode, address} <= {command, at};
    state <= Send;
  endtask

  task automatic fail(logic [63:0] code);
    {ah_jrunning, ah_jdone, ah_jerror} <= {2'b01, code};
    state <= Idle;
  endtask

  // The descriptor: one interrupt, one process, dedicated mode.
  always_ff @(posedge ha_pclock) begin
    ah_mmack  <= ha_mmval;
    ah_mmdata <= ha_mmcfg && ha_mmad == 0 ? 64'h0001_0001_0000_8010 : 0;
  end

  always @(posedge ha_pclock) begin
    {ah_cvalid, d0h_dvalid, ah_jdone, ah_jerror} <= 0;
    if (ha_bwvalid) begin
      source <= little_endian(ha_bwdata[0:63]);
      destination <= little_endian(ha_bwdata[64:127]);
      blocks <= little_endian(ha_bwdata[128:191]);
    end
    case (state)
      Choose:
      if (blocks == 0) send(Intreq, 1);
      else send(XlatRead, source);
      Send: begin
        {ah_cvalid, ah_com, ah_cea} <= {1'b1, is_restarting ? Restart : opcode, address};
        state <= Await;
      end
      Await:
      if (ha_rvalid) begin
        is_restarting <= ha_response == Paged;
        d0h_req_itag <= ha_rditag;
        beat <= 0;
        if (is_restarting || ha_response == Paged) state <= Send;
        else if (ha_response != Done) fail(64'(ha_response));
        else if (opcode == ReadClNa) state <= Choose;
        else if (opcode == XlatWrite) state <= Transmit;
        else if (opcode == Intreq) state <= Idle;
        else begin
          {d0h_dvalid, d0h_dtype} <= {1'b1, DmaRead};
          state <= Receive;
        end
      end
      Receive:
      if (hd0_cpl_valid) begin
        block[beat] <= hd0_cpl_data;
        beat <= beat + 1;
        if (hd0_cpl_type > 1) fail(64'h100);
        else if (beat == 3) send(XlatWrite, destination);
      end
      Transmit: begin
        d0h_dvalid <= 1;
        d0h_dtype <= beat == 0 ? DmaFirstBeat : DmaLaterBeat;
        d0h_ddata <= block[beat];
        beat <= beat + 1;
        if (beat == 3) state <= AwaitSent;
      end
      AwaitSent:
      if (hd0_sent_utag_valid) begin
        source <= source + 512;
        destination <= destination + 512;
        blocks <= blocks - 1;
        if (hd0_sent_utag_sts == WriteSent) state <= Choose;
        else fail(64'h200);
      end
      default: ;
    endcase
    if (ha_jval && ha_jcom == Start) begin
      ah_jrunning <= 1;
      send(ReadClNa, ha_jea);
    end
    if (ha_jval && ha_jcom == Reset) begin
      {ah_jrunning, ah_cvalid, d0h_dvalid, is_restarting, ah_jerror} <= 0;
      ah_jdone <= 1;
      state <= Idle;
    end
  end
endmodule
