"""A VHDL entity with the ports of CAPI 2.0 reaches the bridge through its DMA pins."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[4]
BUILD = Path(os.environ["CAPER_BUILD"])

# At Start it reads by DMA with an itag that it was never given.
BODY = """
  ah_mmdata <= x"0001000100008010" when ha_mmad = x"000000" else (others => '0');
  d0h_req_utag <= "1000000001";
  process (ha_pclock) begin
    if rising_edge(ha_pclock) then
      ah_mmack <= ha_mmval;
      ah_jdone <= ha_jval when ha_jcom = x"80" else '0';
      d0h_dvalid <= ha_jval when ha_jcom = x"90" else '0';
      if ha_jval = '1' then ah_jrunning <= ha_jcom(3); end if;
    end if;
  end process;
"""


def ports_of_the_example():
    text = (SOURCE / "examples/dma_copy_afu.sv").read_text()
    header = text[text.index("module dma_copy_afu") : text.index(");")]
    for mode, last, names in re.findall(
        r"(in|out)put (?:logic )?(?:\[0:(\d+)\] )?(.*?)(?=,\s+(?:in|out)put |$)", header, re.S
    ):
        kind = f"std_logic_vector(0 to {last}) := (others => '0')" if last else "std_logic := '0'"
        yield f"{names} : {mode} {kind}"


@pytest.mark.skipif(shutil.which("ghdl") is None, reason="needs GHDL")
def test_a_dma_request_is_seen(tmp_path):
    (tmp_path / "afu.vhd").write_text(
        "library ieee; use ieee.std_logic_1164.all;\n"
        f"entity afu is port ({'; '.join(ports_of_the_example())}); end;\n"
        f"architecture rtl of afu is begin {BODY} end;\n"
    )
    environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    for words in (
        ["build", "-o", "x.afu", "afu.vhd"],
        ["run", "--afu", "x.afu", "--", BUILD / "examples/dma_copy"],
    ):
        result = subprocess.run(
            [BUILD / "bin/caper", *words],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
            timeout=200,
            check=False,
        )
        assert (result.returncode == 0) == (words[0] == "build"), result.stderr
    assert "(port 0, type 0, 0 bytes, utag 513, itag 0) [bad-itag]" in result.stderr
