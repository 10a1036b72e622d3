"""What `caper build` has bound in a design with AXI ports."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal, get_args

from caper._errors import InputError

PortKind = Literal["master", "registers", "stream_in", "stream_out"]
ArgumentKind = Literal["scalar", "pointer", "stream"]
Control = Literal["none", "ap_ctrl_hs", "ap_ctrl_chain"]


@dataclass(frozen=True)
class Port:
    """One interface. A stream's direction is the design's."""

    name: str
    kind: PortKind
    protocol: str
    clock: str
    address_bits: int
    data_bits: int
    offset: int  # For registers: where they begin.


@dataclass(frozen=True)
class Argument:
    """One argument of a kernel."""

    name: str
    kind: ArgumentKind
    port: str  # Empty if it is not known.
    offset: int
    bytes: int


@dataclass(frozen=True)
class AxiDesign:
    """Its ports and arguments are in order, by their names."""

    top: str
    ports: dict[str, Port]
    interrupts: dict[str, int]
    kernel: str
    control: Control
    arguments: dict[str, Argument]


def design_from(description: tuple[Any, ...]) -> AxiDesign:
    top, ports, interrupts, kernel, control, arguments = description
    return AxiDesign(
        top,
        {name: Port(name, get_args(PortKind)[kind], *rest) for name, kind, *rest in ports},
        {name: number for number, name in enumerate(interrupts, 1)},
        kernel,
        get_args(Control)[control],
        {
            name: Argument(name, get_args(ArgumentKind)[kind], *rest)
            for name, kind, *rest in arguments
        },
    )


def require_known(what: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        others = f", only {', '.join(known)}" if known else ""
        raise InputError(f"the AFU has no {what} named {name!r}{others}")
