"""copy_afu.sv under cocotb, with cocotbext-axi's memory, which has no latency."""

import json
import os
import time
from pathlib import Path
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.simtime import get_sim_time
from cocotb.triggers import ClockCycles, RisingEdge
from cocotbext.axi import AxiBus, AxiLiteBus, AxiLiteMaster, AxiRam

BURST_BYTES = 1024
PERIOD_NS = 4


@cocotb.test()  # type: ignore[untyped-decorator, unused-ignore]
async def copy(dut: Any) -> None:
    size = int(os.environ["COPY_BYTES"])
    Clock(dut.aclk, PERIOD_NS, "ns").start()
    reset = {"reset": dut.aresetn, "reset_active_level": False}
    memory = AxiRam(AxiBus.from_prefix(dut, "m_axi"), dut.aclk, size=2 * size, **reset)
    registers = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axil"), dut.aclk, **reset)
    data = os.urandom(size)
    memory.write(0, data)
    for level in (0, 1):
        dut.aresetn.value = level
        await ClockCycles(dut.aclk, 4)
    await registers.write_qword(0x00, 0)
    await registers.write_qword(0x08, size)
    began, began_ns = time.perf_counter(), get_sim_time("ns")
    await registers.write_dword(0x10, size // BURST_BYTES)
    await RisingEdge(dut.irq)
    seconds = time.perf_counter() - began
    cycles = (get_sim_time("ns") - began_ns) / PERIOD_NS
    assert memory.read(size, size) == data
    Path(os.environ["COPY_RESULT"]).write_text(json.dumps({"seconds": seconds, "cycles": cycles}))
