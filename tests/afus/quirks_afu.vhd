-- An AFU with the PSL's pins, in VHDL-93. It reads the line at its WED and writes it, inverted, to
-- the line after. Writing a number to a register then makes it misbehave in one way or another.
library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;

entity quirks_afu is
  generic (answer : natural; greeting : string := "none");
  port (
    ha_pclock, ha_brvalid, ha_brtagpar, ha_bwvalid, ha_bwtagpar, ha_rvalid, ha_rtagpar, ha_mmcfg,
    ha_mmrnw, ha_mmdw, ha_mmadpar, ha_mmdatapar, ha_jcompar, ha_jeapar : in std_ulogic;
    ha_jval : in boolean;
    ha_mmval : in bit;
    ha_croom, ha_brtag, ha_bwtag, ha_bwpar, ha_rtag, ha_response : in std_ulogic_vector(0 to 7);
    ha_jcom : in bit_vector(1 to 8);
    ha_brad, ha_bwad : in std_ulogic_vector(0 to 5);
    ha_bwdata : in std_logic_vector(0 to 511);
    ha_rcredits : in signed(8 downto 0);
    ha_mmad : in unsigned(0 to 23);
    ha_mmdata, ha_jea : in unsigned(0 to 63);
    ah_cvalid, ah_ctagpar, ah_compar, ah_ceapar, ah_mmack, ah_mmdatapar, ah_jrunning, ah_jdone,
    ah_jcack, ah_tbreq, ah_paren : out std_ulogic := '0';
    ah_ctag, ah_brpar : out std_ulogic_vector(0 to 7) := x"00";
    ah_com : out std_ulogic_vector(0 to 12);
    ah_cabt : out bit_vector(0 to 2);
    ah_cea, ah_mmdata, ah_jerror : out unsigned(0 to 63) := (others => '0');
    ah_cch : out std_ulogic_vector(0 to 15) := x"0000";
    ah_csize : out std_ulogic_vector(0 to 11) := x"080";
    ah_brlat : out std_ulogic_vector(0 to 3) := x"1";
    ah_brdata : out std_logic_vector(0 to 511);
    enabled : in std_ulogic := '1'
  );
end;

architecture rtl of quirks_afu is
  signal first, second : std_logic_vector(0 to 511);
  -- That is a reserved word from VHDL-2008 on.
  signal default : natural range 0 to 9 := 0;
  signal wed : unsigned(0 to 63);
  signal half, rings, ring : std_ulogic := '0';
  signal is_read, is_done, is_reset : boolean := false;
begin
  ring <= not ring and rings;

  process (ha_pclock) begin
    if rising_edge(ha_pclock) and enabled = '1' then
      assert is_reset report "not reset yet" severity error;
      ah_jdone <= '0';
      ah_cvalid <= '0';
      if ha_jval and ha_jcom = x"80" then
        ah_jdone <= '1';
        ah_jrunning <= '0';
        is_reset <= true;
      elsif ha_jval and ha_jcom = x"90" then
        ah_jrunning <= '1';
        wed <= ha_jea;
        is_read <= false;
        is_done <= false;
      end if;
      if ha_mmval = '1' and ha_mmrnw = '0' and ha_mmdata = 0 then
        ah_cvalid <= '1' after 3 ns;
        ah_com <= '0' & x"A00";
        ah_cea <= wed;
      elsif ha_rvalid = '1' and not is_read then
        ah_cvalid <= '1' after 3 ns;
        ah_com <= '0' & x"D00";
        ah_cea <= wed + 128;
        is_read <= true;
      elsif ha_rvalid = '1' then
        is_done <= true;
      end if;
      if ha_bwvalid = '1' and ha_bwad(5) = '0' then first <= ha_bwdata; end if;
      if ha_bwvalid = '1' and ha_bwad(5) = '1' then second <= ha_bwdata; end if;
      half <= ha_brad(5);
      if half = '0' then ah_brdata <= not first; else ah_brdata <= not second; end if;

      ah_mmack <= to_stdulogic(ha_mmval);
      ah_mmdata <= (others => '0');
      if ha_mmcfg = '1' and ha_mmad = 0 then ah_mmdata <= x"0000_0001_0001_8010"; end if;
      if ha_mmcfg = '1' and ha_mmad = 12 then ah_mmdata <= x"0100_0000_0000_0000"; end if;
      if ha_mmcfg = '0' and is_done then ah_mmdata <= to_unsigned(answer, 64); end if;
      if ha_mmval = '1' and ha_mmrnw = '0' then
        case to_integer(ha_mmdata(56 to 63)) is
          when 1 => report greeting;
          when 2 => assert false report "as asked" severity error;
          when 3 => default <= default - 1;
          when 4 => rings <= '1';
          when 5 => ah_tbreq <= 'X';
          when 6 => loop end loop;
          when others => null;
        end case;
      end if;
    end if;
  end process;
end;
