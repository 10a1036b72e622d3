// sums[column][row] = the sum over i of weights[column][i] * rows[row][i], from int8 into int32.
//
// It loads 16 rows, and then streams the weights past them, 64 in a cycle. Each row and each column
// has `beats` * 64 elements. All three arrays begin at a multiple of 1 KiB.
module matrix_unit #(
    parameter int MostBeats = 64
) (
    input logic ap_clk,
    input logic ap_rst_n,

    input  logic        s_axi_awvalid,
    output logic        s_axi_awready,
    input  logic [ 5:0] s_axi_awaddr,
    input  logic        s_axi_wvalid,
    output logic        s_axi_wready,
    input  logic [31:0] s_axi_wdata,
    output logic        s_axi_bvalid,
    input  logic        s_axi_bready,
    input  logic        s_axi_arvalid,
    output logic        s_axi_arready,
    input  logic [ 5:0] s_axi_araddr,
    output logic        s_axi_rvalid,
    input  logic        s_axi_rready,
    output logic [31:0] s_axi_rdata,

    output logic         m_axi_arvalid,
    input  logic         m_axi_arready,
    output logic [ 63:0] m_axi_araddr,
    output logic [  7:0] m_axi_arlen,
    input  logic         m_axi_rvalid,
    output logic         m_axi_rready,
    input  logic [511:0] m_axi_rdata,
    output logic         m_axi_awvalid,
    input  logic         m_axi_awready,
    output logic [ 63:0] m_axi_awaddr,
    output logic [  7:0] m_axi_awlen,
    output logic         m_axi_wvalid,
    input  logic         m_axi_wready,
    output logic [511:0] m_axi_wdata,
    output logic         m_axi_wlast,
    input  logic         m_axi_bvalid,
    output logic         m_axi_bready
);

  localparam int Rows = 16, Lanes = 64, Burst = 16;

  // The registers, at the offsets of matrix_unit.toml. The first has ap_ctrl_hs's start, done and idle.
  logic [31:0] registers[16];
  logic start, done, busy, finish;
  logic [31:0] beats, columns;

  assign beats = registers[10];
  assign columns = registers[11];
  assign s_axi_awready = s_axi_awvalid && s_axi_wvalid && !s_axi_bvalid;
  assign s_axi_wready = s_axi_awready;
  assign s_axi_arready = !s_axi_rvalid;

  always_ff @(posedge ap_clk) begin
    if (!busy) start <= 1'b0;
    if (s_axi_bready) s_axi_bvalid <= 1'b0;
    if (s_axi_awready) begin
      s_axi_bvalid <= 1'b1;
      registers[s_axi_awaddr[5:2]] <= s_axi_wdata;
      if (s_axi_awaddr == 0 && s_axi_wdata[0]) start <= 1'b1;
    end
    if (s_axi_rready) s_axi_rvalid <= 1'b0;
    if (s_axi_arvalid && s_axi_arready) begin
      s_axi_rvalid <= 1'b1;
      s_axi_rdata <= s_axi_araddr == 0 ? {29'd0, !busy && !start, done, start}
                                       : registers[s_axi_araddr[5:2]];
      if (s_axi_araddr == 0) done <= 1'b0;
    end
    if (finish) done <= 1'b1;
    if (!ap_rst_n) {start, done, s_axi_bvalid, s_axi_rvalid} <= '0;
  end

  // It asks for the rows and then for the weights, as fast as the port takes requests.
  logic [31:0] row_beats_left, weight_beats_left, burst;

  assign burst = row_beats_left != 0 || weight_beats_left > Burst ? Burst : weight_beats_left;
  assign m_axi_arvalid = weight_beats_left != 0;
  assign m_axi_arlen = 8'(burst - 1);

  always_ff @(posedge ap_clk) begin
    if (m_axi_arvalid && m_axi_arready) begin
      m_axi_araddr <= row_beats_left == Burst ? {registers[7], registers[6]}
                                              : m_axi_araddr + 64'(Burst * Lanes);
      if (row_beats_left != 0) row_beats_left <= row_beats_left - Burst;
      else weight_beats_left <= weight_beats_left - burst;
    end
    if (start && !busy) begin
      m_axi_araddr <= {registers[5], registers[4]};
      row_beats_left <= Rows * beats;
      weight_beats_left <= columns * beats;
    end
    if (!ap_rst_n) weight_beats_left <= 0;
  end

  function automatic logic [31:0] dot(input logic [511:0] a, input logic [511:0] b);
    dot = 0;
    for (int i = 0; i < Lanes; i++) dot += 32'(signed'(a[8*i+:8])) * 32'(signed'(b[8*i+:8]));
  endfunction

  // A column's 16 sums are one beat. The next column waits until that has left.
  logic [511:0] held[Rows][MostBeats];
  logic [$clog2(MostBeats)-1:0] beat;
  logic [$clog2(Rows):0] rows_held;
  logic [31:0] responses_due;
  logic last_beat;

  assign last_beat = 32'(beat) == beats - 1;
  assign m_axi_rready = !m_axi_awvalid && !m_axi_wvalid;
  assign m_axi_awlen = 0;
  assign m_axi_wlast = 1'b1;
  assign m_axi_bready = 1'b1;
  assign finish = busy && responses_due == 0;

  always_ff @(posedge ap_clk) begin
    if (m_axi_awvalid && m_axi_awready) begin
      m_axi_awvalid <= 1'b0;
      m_axi_awaddr  <= m_axi_awaddr + 64'(4 * Rows);
    end
    if (m_axi_wready) m_axi_wvalid <= 1'b0;
    if (m_axi_bvalid) responses_due <= responses_due - 1;

    if (m_axi_rvalid && m_axi_rready) begin
      beat <= last_beat ? 0 : beat + 1;
      if (32'(rows_held) < Rows) begin
        held[rows_held[$clog2(Rows)-1:0]][beat] <= m_axi_rdata;
        if (last_beat) rows_held <= rows_held + 1;
      end else begin
        for (int row = 0; row < Rows; row++) begin
          m_axi_wdata[32*row+:32] <=
              (beat == 0 ? 0 : m_axi_wdata[32*row+:32]) + dot(held[row][beat], m_axi_rdata);
        end
        if (last_beat) {m_axi_awvalid, m_axi_wvalid} <= '1;
      end
    end

    if (finish) busy <= 1'b0;
    if (start && !busy) begin
      busy <= 1'b1;
      {beat, rows_held} <= '0;
      m_axi_awaddr <= {registers[9], registers[8]};
      responses_due <= beats == 0 ? 0 : columns;
    end
    if (!ap_rst_n) {busy, m_axi_awvalid, m_axi_wvalid} <= '0;
  end

endmodule
