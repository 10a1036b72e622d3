-- The yardstick for VHDL: examples/vhdl_copy.vhd, with a memory of fixed latencies and no simulator
-- but GHDL. It copies random data, checks it, and reports the cycles that this took.
library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;
use ieee.math_real.all;

entity bare_bench is
  generic (lines, read_latency, write_latency : positive);
end entity;

architecture bench of bare_bench is
  constant beats : positive := 4;
  subtype beat_t is std_logic_vector(1024 / beats - 1 downto 0);
  type beats_t is array (0 to 250) of beat_t;
  type cycles_t is array (0 to 255) of natural;

  signal clk, rst_n, irq, writes, rvalid, rready, rlast, bvalid : std_logic := '0';
  signal arvalid, wvalid, wlast : std_logic;
  signal offset                 : std_logic_vector(4 downto 0) := "00000";
  signal value                  : std_logic_vector(31 downto 0);
  signal rdata, wdata           : beat_t;
begin
  engine : entity work.vhdl_copy port map (
    clk => clk, rst_n => rst_n, irq => irq, s_axi_awaddr => offset, s_axi_araddr => offset,
    s_axi_wdata => value, s_axi_awvalid => writes, s_axi_wvalid => writes, s_axi_arvalid => '0',
    s_axi_bready => '1', s_axi_rready => '1', m_axi_arvalid => arvalid, m_axi_wvalid => wvalid,
    m_axi_arready => '1', m_axi_awready => '1', m_axi_wready => '1', m_axi_rdata => rdata,
    m_axi_wdata => wdata, m_axi_rresp => "00", m_axi_bresp => "00", m_axi_rvalid => rvalid,
    m_axi_rlast => rlast, m_axi_bvalid => bvalid, m_axi_rready => rready, m_axi_wlast => wlast);

  process
    variable memory                              : beats_t;
    variable read_due, write_due                 : cycles_t;
    variable cycle, asked, sent, taken, answered : natural := 0;
    variable seed, other_seed                    : positive := 1;
    variable draw                                : real;

    procedure tick is begin
      clk <= '0';
      wait for 2 ns;
      clk <= '1';
      wait on clk;
    end;
    procedure write_register(at, number : natural) is begin
      offset <= std_logic_vector(to_unsigned(at, 5));
      value  <= std_logic_vector(to_unsigned(number, 32));
      writes <= '1';
      wait for 2 ns;
      tick;
      writes <= '0';
      wait for 2 ns;
      tick;
    end;
  begin
    for beat in memory'range loop
      for i in beat_t'range loop
        uniform(seed, other_seed, draw);
        memory(beat)(i) := '1' when draw < 0.5 else '0';
      end loop;
    end loop;
    tick;
    rst_n <= '1';
    for word in 2 to 5 loop write_register(4 * word, 0); end loop;
    write_register(4, lines);
    write_register(0, 1);

    while irq = '0' loop
      if arvalid then
        read_due(asked mod 256) := cycle + read_latency;
        asked := asked + 1;
      end if;
      if rvalid and rready then sent := sent + 1; end if;
      if sent / beats < asked and read_due(sent / beats mod 256) <= cycle then
        rvalid <= '1';
        rdata  <= memory(sent mod memory'length);
        rlast  <= '1' when sent mod beats = beats - 1 else '0';
      else
        rvalid <= '0';
      end if;
      if wvalid then
        assert wdata = memory(taken mod memory'length) report "wrong data" severity failure;
        if wlast then write_due(taken / beats mod 256) := cycle + write_latency; end if;
        taken := taken + 1;
      end if;
      bvalid <= '0';
      if answered < taken / beats and write_due(answered mod 256) <= cycle then
        bvalid   <= '1';
        answered := answered + 1;
      end if;
      cycle := cycle + 1;
      wait for 2 ns;
      tick;
    end loop;
    assert taken = beats * lines report "data is missing" severity failure;
    report "cycles " & integer'image(cycle);
    wait;
  end process;
end architecture;
