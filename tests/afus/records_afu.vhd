-- examples/vhdl_copy.vhd, from a library of its own, behind ports of records, arrays and integers.
library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;

package records_pkg is
  type address_t is record
    valid : std_logic;
    addr  : unsigned(63 downto 0);
    len   : natural range 0 to 255;
  end record;
  type data_t is record
    valid, last : std_logic;
    data        : std_logic_vector;
  end record;
  type request_t is record
    ar, aw : address_t;
    w      : data_t;
    rready, bready : std_logic;
  end record;
  type response_t is record
    arready, awready, wready, bvalid : std_logic;
    r                                : data_t;
  end record;
  type responses_t is array (natural range <>) of response_t;
  type requests_t is array (natural range <>) of request_t;
end;

library ieee, engines;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;
use work.records_pkg.all;

entity Records_AFU is
  generic (Bits : positive := 64 /* ); */);
  port (
    tick, rst   : in std_logic;  -- );
    irq         : out boolean;
    mem_o       : out requests_t(0 to 0)(w(data(Bits - 1 downto 0)));
    mem_i       : in responses_t(0 to 0)(r(data(Bits - 1 downto 0)));
    s_awaddr, s_araddr : in natural range 0 to 31;
    s_wdata            : in std_logic_vector(1 to 32);
    s_rdata            : out std_logic_vector(0 to 31);
    s_awvalid, s_wvalid, s_arvalid, s_bready, s_rready : in std_logic;
    s_awready, s_wready, s_arready, s_bvalid, s_rvalid : out std_logic;
    \No Error\         : in std_logic_vector(1 downto 0) := std_logic'('1') & '1');
end;

architecture wrapper of Records_AFU is
  signal len  : unsigned(7 downto 0);
  signal done : std_logic;
begin
  process (tick) begin
    if rising_edge(tick) then
      irq <= done = '1';
      if rst = '0' then irq <= false; end if;
    end if;
  end process;
  mem_o(0).ar.len <= to_integer(len);
  mem_o(0).aw.len <= to_integer(len);
  inner : block begin engine : entity engines.vhdl_copy generic map (data_bits => Bits) port map (
    clk => tick, rst_n => rst, irq => done,
    s_axi_awaddr => std_logic_vector(to_unsigned(s_awaddr, 5)),
    s_axi_araddr => std_logic_vector(to_unsigned(s_araddr, 5)), s_axi_wdata => s_wdata,
    s_axi_rdata => s_rdata, s_axi_awvalid => s_awvalid, s_axi_wvalid => s_wvalid,
    s_axi_arvalid => s_arvalid, s_axi_awready => s_awready, s_axi_wready => s_wready,
    s_axi_arready => s_arready, s_axi_bvalid => s_bvalid, s_axi_rvalid => s_rvalid,
    s_axi_bready => s_bready, s_axi_rready => s_rready, m_axi_araddr => mem_o(0).ar.addr,
    m_axi_awaddr => mem_o(0).aw.addr, m_axi_arlen => len, m_axi_arvalid => mem_o(0).ar.valid,
    m_axi_awvalid => mem_o(0).aw.valid, m_axi_wvalid => mem_o(0).w.valid,
    m_axi_arready => mem_i(0).arready, m_axi_awready => mem_i(0).awready,
    m_axi_wready => mem_i(0).wready, m_axi_rdata => mem_i(0).r.data, m_axi_wdata => mem_o(0).w.data,
    m_axi_rresp => not \No Error\, m_axi_bresp => not \No Error\, m_axi_rvalid => mem_i(0).r.valid,
    m_axi_rlast => mem_i(0).r.last, m_axi_bvalid => mem_i(0).bvalid,
    m_axi_rready => mem_o(0).rready, m_axi_wlast => mem_o(0).w.last, m_axi_bready => mem_o(0).bready);
  end block;
end;
