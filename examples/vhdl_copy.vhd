-- Copies lines of 128 bytes through an AXI4 master. vhdl_copy.c is its host program.
--   0x00  Write 1 to start. It reads as 1 when the copy is done, or as 3 after an error response.
--   0x04  The number of lines.
--   0x08  The source, and 0x10 the destination: 64-bit pointers that are multiples of 128.
library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;

entity vhdl_copy is
  generic (
    data_bits   : positive := 256;
    outstanding : positive := 32  -- The most lines that are on their way.
  );
  port (
    clk, rst_n : in std_logic;
    irq        : out std_logic;

    s_axi_awaddr, s_axi_araddr                 : in std_logic_vector(4 downto 0);
    s_axi_wdata                                : in std_logic_vector(31 downto 0);
    s_axi_rdata                                : out std_logic_vector(31 downto 0);
    s_axi_awvalid, s_axi_wvalid, s_axi_arvalid : in std_logic;
    s_axi_awready, s_axi_wready, s_axi_arready : out std_logic;
    s_axi_bvalid, s_axi_rvalid                 : out std_logic;
    s_axi_bready, s_axi_rready                 : in std_logic;

    m_axi_araddr, m_axi_awaddr                 : out unsigned(63 downto 0);
    m_axi_arlen, m_axi_awlen                   : out unsigned(7 downto 0);
    m_axi_arvalid, m_axi_awvalid, m_axi_wvalid : out std_logic;
    m_axi_arready, m_axi_awready, m_axi_wready : in std_logic;
    m_axi_rdata                                : in std_logic_vector(data_bits - 1 downto 0);
    m_axi_wdata                                : out std_logic_vector(data_bits - 1 downto 0);
    m_axi_rresp, m_axi_bresp                   : in std_logic_vector(1 downto 0);
    m_axi_rvalid, m_axi_rlast, m_axi_bvalid    : in std_logic;
    m_axi_rready, m_axi_wlast, m_axi_bready    : out std_logic
  );
end entity;

architecture rtl of vhdl_copy is
  -- The lines whose read has yet to be asked for, whose write has, and which have yet to arrive.
  signal to_read, to_write, to_finish : natural := 0;
  signal lines                        : natural := 0;
  signal failed                       : std_logic;
begin
  m_axi_arlen   <= to_unsigned(1024 / data_bits - 1, 8);
  m_axi_awlen   <= m_axi_arlen;
  m_axi_arvalid <= '1' when to_read > 0 and to_finish - to_read < outstanding else '0';
  m_axi_awvalid <= '1' when to_write > to_read else '0';
  m_axi_rready  <= not m_axi_wvalid or m_axi_wready;
  m_axi_bready  <= '1';

  s_axi_awready <= s_axi_awvalid and s_axi_wvalid and not s_axi_bvalid;
  s_axi_wready  <= s_axi_awready;
  s_axi_arready <= not s_axi_rvalid;

  process (clk) begin
    if rising_edge(clk) then
      if m_axi_arvalid and m_axi_arready then
        m_axi_araddr <= m_axi_araddr + 128;
        to_read      <= to_read - 1;
      end if;
      if m_axi_awvalid and m_axi_awready then
        m_axi_awaddr <= m_axi_awaddr + 128;
        to_write     <= to_write - 1;
      end if;
      if m_axi_rready then
        m_axi_wvalid <= m_axi_rvalid;
      end if;
      if m_axi_rready and m_axi_rvalid then
        m_axi_wdata <= m_axi_rdata;
        m_axi_wlast <= m_axi_rlast;
        failed      <= failed or m_axi_rresp(1);
      end if;
      if m_axi_bvalid then
        to_finish <= to_finish - 1;
        irq       <= '1' when to_finish = 1 else '0';
        if m_axi_bresp(1) then failed <= '1'; end if;
      end if;

      s_axi_bvalid <= s_axi_awready or (s_axi_bvalid and not s_axi_bready);
      if s_axi_awready = '1' and to_finish = 0 then
        case to_integer(unsigned(s_axi_awaddr)) is
          when 16#00# =>
            to_read   <= lines;
            to_write  <= lines;
            to_finish <= lines;
            failed    <= '0';
            irq       <= '1' when lines = 0 else '0';
          when 16#04# => lines <= to_integer(unsigned(s_axi_wdata(30 downto 0)));
          when 16#08# => m_axi_araddr(31 downto 0) <= unsigned(s_axi_wdata);
          when 16#0c# => m_axi_araddr(63 downto 32) <= unsigned(s_axi_wdata);
          when 16#10# => m_axi_awaddr(31 downto 0) <= unsigned(s_axi_wdata);
          when 16#14# => m_axi_awaddr(63 downto 32) <= unsigned(s_axi_wdata);
          when others => null;
        end case;
      end if;
      s_axi_rvalid <= (s_axi_arvalid and s_axi_arready) or (s_axi_rvalid and not s_axi_rready);
      if s_axi_arvalid and s_axi_arready then
        s_axi_rdata <= (0 => irq, 1 => failed, others => '0');
      end if;

      if not rst_n then
        to_read   <= 0;
        to_write  <= 0;
        to_finish <= 0;
        (irq, failed, m_axi_wvalid, s_axi_bvalid, s_axi_rvalid) <= std_logic_vector'("00000");
      end if;
    end if;
  end process;
end architecture;
