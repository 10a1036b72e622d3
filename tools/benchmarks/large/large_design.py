"""Writes a large AFU: the copy engine, with a seeded mesh of blocks that work on its data.

    large_design.py FOLDER [SEED]

Every block has a file of its own, takes a word in most cycles, and feeds the job's result, so
that Verilator can remove none of them.
"""

import random
import sys
from collections.abc import Callable
from pathlib import Path

HDL = Path(__file__).resolve().parents[3] / "hdl"
TOP = "large_afu"
LINES = 23_000
CLUSTER_SIZE = 12
PORTS = """(
    input logic clk,
    input logic rst,
    input logic in_valid,
    input logic [31:0] in_data,
    output logic out_valid,
    output logic [31:0] out_data
);"""


def word(rng: random.Random) -> str:
    return f"32'h{rng.getrandbits(32):08x}"


def rotated(name: str, rng: random.Random) -> str:
    by = rng.randrange(1, 31)
    return f"{{{name}[{by - 1}:0], {name}[31:{by}]}}"


def clocked(resets: list[str], steps: list[str]) -> list[str]:
    return [
        "always_ff @(posedge clk) begin",
        "  if (rst) begin",
        *(f"    {name} <= '0;" for name in resets),
        "  end else begin",
        *(f"    {step}" for step in steps),
        "  end",
        "end",
    ]


def crc(rng: random.Random) -> list[str]:
    """A parallel CRC, as tools write it: one equation for each bit."""
    lines = ["logic [31:0] crc_q, crc_d, mixed;", "assign mixed = crc_q ^ in_data;"]
    for bit in range(32):
        taps = " ^ ".join(f"mixed[{tap}]" for tap in rng.sample(range(32), rng.randrange(3, 9)))
        lines.append(f"assign crc_d[{bit}] = {taps};")
    steps = ["if (in_valid) crc_q <= crc_d;", "out_valid <= in_valid;"]
    return [*lines, *clocked(["crc_q", "out_valid"], steps), "assign out_data = crc_q;"]


def hash_pipeline(rng: random.Random) -> list[str]:
    stages = rng.randrange(6, 14)
    lines = [f"logic [{stages}:0] valid_q;"]
    lines += [f"logic [31:0] a{i}_q, b{i}_q;" for i in range(stages + 1)]
    steps = [f"valid_q <= {{valid_q[{stages - 1}:0], in_valid}};", "a0_q <= in_data;"]
    steps.append(f"b0_q <= b0_q + {word(rng)};")
    for i in range(stages):
        steps += [
            f"if (valid_q[{i}]) begin",
            f"  a{i + 1}_q <= (a{i}_q + b{i}_q) ^ {rotated(f'b{i}_q', rng)};",
            f"  b{i + 1}_q <= {rotated(f'a{i}_q', rng)} {rng.choice('+-^')} {word(rng)};",
            "end",
        ]
    return [
        *lines,
        *clocked(["valid_q", "b0_q"], steps),
        f"assign out_valid = valid_q[{stages}];",
        f"assign out_data = a{stages}_q ^ b{stages}_q;",
    ]


def fir_filter(rng: random.Random) -> list[str]:
    taps = range(rng.randrange(8, 20))
    lines = [f"logic signed [31:0] sum{i}_q;" for i in taps]
    lines += ["logic signed [15:0] sample;", "assign sample = in_data[15:0] ^ in_data[31:16];"]
    steps = ["out_valid <= in_valid;", "if (in_valid) begin"]
    for i in taps:
        earlier = f" + sum{i - 1}_q" if i else ""
        steps.append(f"  sum{i}_q <= sample * 32'sd{rng.randrange(3, 9000)}{earlier};")
    resets = ["out_valid", *(f"sum{i}_q" for i in taps)]
    return [*lines, *clocked(resets, [*steps, "end"]), f"assign out_data = sum{taps[-1]}_q;"]


def parser(rng: random.Random) -> list[str]:
    """A protocol's state machine, with its fields and counters."""
    states = rng.randrange(10, 24)
    fields = [f"field{i}" for i in range(rng.randrange(3, 7))]
    registers = ["state", *fields]
    lines = ["logic [4:0] state_q, state_d;", *(f"logic [31:0] {f}_q, {f}_d;" for f in fields)]
    lines += ["always_comb begin", *(f"  {r}_d = {r}_q;" for r in registers), "  case (state_q)"]
    for state in range(states):
        low = rng.randrange(28)
        first, second = rng.sample(fields, 2)
        lines += [
            f"    5'd{state}: begin",
            f"      if (in_data[{low + 3}:{low}] < 4'd{rng.randrange(1, 4)}) begin",
            f"        state_d = 5'd{rng.randrange(states)};",
            f"        {first}_d = {second}_q {rng.choice('+-^')} in_data;",
            "      end else if (in_valid) begin",
            f"        state_d = 5'd{(state + 1) % states};",
            f"        {second}_d = {rotated(f'{second}_q', rng)} + 32'd{rng.randrange(1, 99)};",
            "      end",
            "    end",
        ]
    lines += ["    default: state_d = '0;", "  endcase", "end"]
    steps = [*(f"{r}_q <= {r}_d;" for r in registers), "out_valid <= in_valid;"]
    return [
        *lines,
        *clocked([*(f"{r}_q" for r in registers), "out_valid"], steps),
        f"assign out_data = {' ^ '.join(f'{f}_q' for f in fields)};",
    ]


def switch(rng: random.Random) -> list[str]:
    """Queues and an arbiter."""
    queues = range(rng.choice([2, 4]))
    bits = rng.randrange(2, 6)
    select = len(queues) // 2
    lines = [f"logic [{select - 1}:0] turn_q;"]
    steps = ["turn_q <= turn_q + 1'b1;", "out_valid <= 1'b0;"]
    for i in queues:
        lines += [
            f"logic [31:0] queue{i}_q[{1 << bits}];",
            f"logic [{bits}:0] head{i}_q, tail{i}_q, level{i};",
            f"assign level{i} = tail{i}_q - head{i}_q;",
        ]
        steps += [
            f"if (in_valid && in_data[{select - 1}:0] == {i} && !level{i}[{bits}]) begin",
            f"  queue{i}_q[tail{i}_q[{bits - 1}:0]] <= in_data ^ {word(rng)};",
            f"  tail{i}_q <= tail{i}_q + 1'b1;",
            "end",
            f"if (turn_q == {i} && level{i} != '0) begin",
            f"  out_data <= queue{i}_q[head{i}_q[{bits - 1}:0]];",
            "  out_valid <= 1'b1;",
            f"  head{i}_q <= head{i}_q + 1'b1;",
            "end",
            f"assert (level{i} <= {1 << bits});",
        ]
    resets = ["turn_q", "out_valid", *(f"{end}{i}_q" for i in queues for end in ("head", "tail"))]
    return [*lines, *clocked(resets, steps)]


def processor(rng: random.Random) -> list[str]:
    """Fetches from a ROM, decodes and executes, in a pipeline."""
    results = ["a + b", "a - b", "a ^ b", "a | in_data", "a << b[4:0]", "a >> b[4:0]", "a * b"]
    results += ["in_data", "32'(a < b)", "a + 32'(code_q)", "~a & b", "32'($signed(a) >>> 3)"]
    length = rng.randrange(24, 64)
    lines = [
        "logic [31:0] registers_q[16];",
        "logic [31:0] a, b, result;",
        "logic [15:0] code, code_q;",
        "logic [5:0] pc_q;",
        "assign a = registers_q[code_q[7:4]];",
        "assign b = registers_q[code_q[3:0]];",
        "always_comb begin",
        "  case (pc_q)",
        *(f"    6'd{pc}: code = 16'h{rng.getrandbits(16):04x};" for pc in range(length)),
        "    default: code = '0;",
        "  endcase",
        "  case (code_q[15:12])",
        *(f"    4'd{op}: result = {r};" for op, r in enumerate(rng.sample(results, len(results)))),
        "    default: result = a + in_data;",
        "  endcase",
        "end",
    ]
    steps = [
        "code_q <= code;",
        f"pc_q <= pc_q >= 6'd{length - 1} ? '0 : pc_q + 1'b1;",
        "if (code_q[15:12] == 4'd15 && a[0]) pc_q <= code_q[5:0];",
        "registers_q[code_q[11:8]] <= result;",
        "out_data <= result;",
        "out_valid <= in_valid;",
    ]
    return [*lines, *clocked(["pc_q", "code_q", "out_valid"], steps)]


def sorter(rng: random.Random) -> list[str]:
    """Keeps the largest of the latest keys."""
    places = range(rng.randrange(6, 14))
    lines = ["logic [7:0] age_q;", *(f"logic [31:0] key{i}_q;" for i in places)]
    steps = ["age_q <= age_q + 1'b1;", "out_valid <= in_valid;"]
    for i in places:
        entering = f"in_data > key{i - 1}_q ? key{i - 1}_q : in_data" if i else "in_data"
        steps += [
            f"if (age_q == '0) key{i}_q <= '0;",
            f"else if (in_valid && in_data > key{i}_q) key{i}_q <= {entering};",
        ]
    resets = ["age_q", "out_valid", *(f"key{i}_q" for i in places)]
    return [*lines, *clocked(resets, steps), f"assign out_data = key{places[-1]}_q;"]


def register_file(rng: random.Random) -> list[str]:
    """Control registers, with a decoder for writes and a multiplexer for reads."""
    widths = [rng.choice([1, 4, 8, 12, 16, 24]) for _ in range(rng.randrange(12, 32))]
    lines = [f"logic [{width - 1}:0] csr{i}_q;" for i, width in enumerate(widths)]
    steps = ["out_valid <= in_valid;"]
    for i, width in enumerate(widths):
        steps.append(f"if (in_valid && in_data[31:26] == {i}) csr{i}_q <= in_data[{width - 1}:0];")
    steps.append("case (in_data[4:0])")
    steps += [f"  5'd{i}: out_data <= 32'(csr{i}_q);" for i in range(len(widths))]
    steps += [f"  default: out_data <= {word(rng)};", "endcase"]
    return [*lines, *clocked(["out_valid", *(f"csr{i}_q" for i in range(len(widths)))], steps)]


def packer(rng: random.Random) -> list[str]:
    """Gathers words into a wide bus, which it shifts and folds."""
    words = rng.choice([4, 8, 16])
    top = 32 * words - 1
    lines = [f"logic [{top}:0] gathered_q, aligned_q, masked_q;", "logic [3:0] count_q;"]
    steps = [
        "out_valid <= in_valid;",
        "if (in_valid) begin",
        f"  gathered_q <= {{gathered_q[{top - 32}:0], in_data}};",
        "  count_q <= count_q + 1'b1;",
        "end",
        f"if (count_q[1:0] == {rng.randrange(4)}) aligned_q <= gathered_q >> {{count_q, 3'd0}};",
    ]
    for i in range(words):
        part = f"[{32 * i}+:32]"
        steps.append(f"masked_q{part} <= aligned_q{part} & {word(rng)};")
    folded = " ^ ".join(f"masked_q[{32 * i}+:32]" for i in range(words))
    return [*lines, *clocked(["count_q", "out_valid"], steps), f"assign out_data = {folded};"]


KINDS: list[Callable[[random.Random], list[str]]] = [
    crc,
    hash_pipeline,
    fir_filter,
    parser,
    switch,
    processor,
    sorter,
    register_file,
    packer,
]


def module(name: str, body: list[str]) -> str:
    return f"module {name} {PORTS}\n" + "".join(f"  {line}\n" for line in body) + "endmodule\n"


def chain(members: list[str], rng: random.Random) -> list[str]:
    """Each member works on the last one's output, mixed with fresh input."""
    lines = ["logic [31:0] noise_q;"]
    valid, data = "in_valid", "in_data"
    for i, member in enumerate(members):
        lines += [
            f"logic valid{i};",
            f"logic [31:0] data{i};",
            f"{member} u{i} (",
            "    .clk, .rst,",
            f"    .in_valid({valid} || noise_q[{rng.randrange(32)}]),",
            f"    .in_data({data} ^ {rotated('noise_q', rng)}),",
            f"    .out_valid(valid{i}), .out_data(data{i}));",
        ]
        valid, data = f"valid{i}", f"data{i}"
    steps = [
        f"noise_q <= noise_q * 32'd1664525 + {word(rng)} + in_data;",
        f"out_valid <= {valid};",
        f"out_data <= {rotated('out_data', rng)} + {data};",
    ]
    return [*lines, *clocked(["noise_q", "out_valid", "out_data"], steps)]


def top() -> str:
    mesh = """
  logic [31:0] digest;
  mesh mesh (
      .clk(ha_pclock), .rst(start), .in_valid(fill.valid), .in_data(fill_data[31:0]),
      .out_valid(), .out_data(digest));
  caper_shell"""
    text = (HDL / "memcopy/memcopy_afu.sv").read_text()
    for old, new in [
        ("module memcopy_afu", f"module {TOP}"),
        ("\n  caper_shell", mesh),
        (".results('0)", ".results(results_t'(digest))"),
    ]:
        if old not in text:
            raise ValueError(f"memcopy_afu.sv no longer holds {old!r}")
        text = text.replace(old, new)
    return text


def write_design(folder: Path, seed: int = 1) -> list[Path]:
    rng = random.Random(seed)
    texts = {TOP: top()}
    clusters: list[str] = []
    while sum(text.count("\n") for text in texts.values()) < LINES:
        members = []
        for kind in rng.choices(KINDS, k=CLUSTER_SIZE):
            members.append(f"{kind.__name__}_{len(texts)}")
            texts[members[-1]] = module(members[-1], kind(rng))
        clusters.append(f"cluster_{len(clusters)}")
        texts[clusters[-1]] = module(clusters[-1], chain(members, rng))
    texts["mesh"] = module("mesh", chain(clusters, rng))
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        (folder / f"{name}.sv").write_text(text)
    return [folder / f"{name}.sv" for name in texts]


if __name__ == "__main__":
    write_design(Path(sys.argv[1]), *map(int, sys.argv[2:]))
