"""The command `caper infer`."""

import json
import os
import pty
import resource
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper

import trees
from arrays import noise
from onnx_models import assert_same, build, floats, ints, node

CAPER = Path(os.environ["CAPER_BUILD"]).resolve() / "bin" / "caper"
X, W, B = noise(32, 48), noise(48, 16), noise(16)
Y = np.sin((X @ W + B).clip(0))
USUAL = "model.onnx", "--input", "x=x.npy", "--input", "b=b.npy"


def infer(*arguments, status=0, stderr=subprocess.PIPE):
    command = [CAPER, "infer", *arguments]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=stderr, text=True, timeout=300)
    assert done.returncode == status, done
    return done


def table(*arguments):
    """The cells of each row, by its layer."""
    rows = infer(*arguments).stdout.split("\n\n")[0].splitlines()
    return {row.split()[0]: row.split()[1:] for row in rows}


def save(model, path="model.onnx"):
    Path(path).write_bytes(model.SerializeToString())


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    nodes = [
        node("MatMul", "x w", "p", name="dense"),
        node("Add", "p b", "s"),
        node("Relu", "s", "r"),
        node("Sin", "r", name="wave"),
    ]
    save(build(nodes, {"x": X, "b": B}, {"w": W}))
    np.save("x.npy", X)
    np.save("b.npy", B)


def test_the_latency_from_end_to_end_is_that_of_a_region_and_whole_runs_hand_over_less():
    nodes = [node("MatMul", "x w", "p"), node("Softmax", "p", "s"), node("Sin", "s")]
    save(build(nodes, {"x": X}, {"w": W}))
    regions = []
    # A host that is slowed by other load comes after its job has ended, and needs no wake-up.
    usual = "model.onnx", "--input", "x.npy", "--stats", "s.json", "--set", "host.speed=1000"
    for flags in [], ["--whole"]:
        text = infer(*usual, *flags).stdout
        (region,) = json.loads(Path("s.json").read_text())["end_to_end"]["regions"]
        assert f"End to end: {region['seconds'] * 1e3:.3f} ms" in text
        assert min(region["host_seconds"], region["card_seconds"]) > 0
        assert ("--whole" in text, "total" in text) == (not flags, not flags)
        regions.append(region)
    assert 0 < regions[1]["hand_over_seconds"] < regions[0]["hand_over_seconds"]


def test_writes_the_outputs_and_prints_the_table():
    done = infer(*USUAL, "--output", "new/folder")
    assert_same(np.load("new/folder/y.npy"), Y)
    assert "on the card, at the precision float32, without 1 layer on the host.\n" in done.stdout
    assert "1 on the host because the accelerator has no such operation\n" in done.stdout
    assert done.stdout.endswith("y: float32 [32, 16], in new/folder/y.npy\n")
    rows = table(*USUAL)
    assert rows["layer"] == ["operation", "place", "cycles", "bytes", "utilisation"]
    operation, place, cycles, moved, utilisation = rows["dense"]
    assert (operation, place) == ("MatMul+Add+Relu", "tensor")
    assert int(cycles) > 0 and int(moved) >= X.nbytes + W.nbytes + Y.nbytes
    assert 0 < float(utilisation.removesuffix("%")) < 100
    assert rows["wave"] == ["Sin", "host", "-", "-", "-"]
    assert rows["total"] == [cycles, moved, utilisation]


def test_one_flag_takes_several_inputs_and_onnxs_own_files():
    save(numpy_helper.from_array(B), "b.pb")
    infer("model.onnx", "--input", "x=x.npy", "b=b.pb", "--output", ".")
    assert_same(np.load("y.npy"), Y)


def test_flags_change_the_card():
    usual = table(*USUAL)["dense"]
    assert table(*USUAL, "--threads", "1", "--afu", "tensor", "--speed", "fast")["dense"] == usual
    timed = table(*USUAL, "--speed", "timed")["dense"]
    assert int(timed[2]) == pytest.approx(int(usual[2]), rel=0.15)
    for flags in ("--profile", "capi2"), ("--precision", "bfloat16"):
        assert table(*USUAL, *flags, "--output", ".")["dense"][2] != usual[2]
        assert_same(np.load("y.npy"), Y, 0.1 if "bfloat16" in flags else 2e-5)
    assert (
        table(*USUAL, "--capabilities", "telum-1", "--precision", "float32")["dense"][1] == "host"
    )


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_recording_changes_no_count(precision):
    x = noise(1, 8, 45, 45)
    nodes = [
        node("Conv", "x k", "c", pads=[1] * 4),
        node("MaxPool", "c", "m", kernel_shape=[3, 3]),
        node("MatMul", "m w", "p"),
        node("Transpose", "p", "t", perm=[0, 2, 1, 3]),
        node("Softmax", "t", "s"),
        node("Add", "s b"),
    ]
    save(build(nodes, {"x": x}, {"k": noise(24, 8, 3, 3), "w": noise(43, 300), "b": noise(300)}))
    np.save("x.npy", x)
    usual = "model.onnx", "--input", "x.npy", "--precision", precision
    recorded, plain = (infer(*usual, *more).stdout for more in (["--record", "run.rec"], []))
    assert recorded.split("End to end")[0] == plain.split("End to end")[0]


def test_trees_run_on_a_card_of_their_own():
    Path("model.onnx").write_bytes(trees.classifier(["no", "maybe", "yes"]))
    np.save("x.npy", floats([0, 0], [9, 9]))
    text = infer("model.onnx", "--input", "x.npy").stdout
    assert text.splitlines()[1].split()[1:3] == ["TreeEnsembleClassifier", "forest"]
    assert "as indices into no, maybe, yes" in text
    assert "precision" not in text


def test_progress_is_redrawn_on_a_terminal_alone():
    def on_terminal(*flags):
        ours, theirs = pty.openpty()
        with open(ours, "rb", 0) as screen, open(theirs, "wb", 0) as terminal:
            infer(*USUAL, *flags, stderr=terminal)
            terminal.write(b"end")
            shown = b""
            while not shown.endswith(b"end"):
                shown += screen.read(4096)
            return shown

    assert b"\rcaper: 0 of 2 layers" in on_terminal()
    assert on_terminal("--quiet") == b"end"
    done = infer(*USUAL)
    assert "\033" not in done.stdout + done.stderr


def test_outputs_stay_in_the_folder_whatever_their_names():
    names = ["../up", "a/b", "a_b", "\033[2J"]
    save(build([node("Neg", "x", name) for name in names], {"x": X}, outputs=" ".join(names)))
    assert "\033" not in infer("model.onnx", "--input", "x.npy", "--output", "out").stdout
    assert sorted(os.listdir("out")) == ["_.._up.npy", "_[2J.npy", "a_b.npy", "a_b_2.npy"]


@pytest.mark.parametrize("kind", ["?", "i1", "u2", ">i4", "u8", "f2", ">f4", "f8"])
@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3, 4)])
def test_npy_files_come_back(kind, shape):
    x = np.arange(np.prod(shape)).reshape(shape).astype(kind, order="F")
    native = x.astype(x.dtype.newbyteorder("="))
    save(build([node("Identity", "x")], {"x": native}))
    with open("x.npy", "wb") as file:
        np.lib.format.write_array(file, x, (len(shape) % 3 + 1, 0))
    infer("model.onnx", "--input", "x.npy", "--output", ".")
    assert_same(np.load("y.npy"), native, 0)


@pytest.mark.parametrize(
    ("given", "taken", "lost"),
    [
        (np.array([[0.1, -np.inf], [np.nan, 1e-60]], ">f8", order="F"), "f4", None),
        (np.float32([0.1]), "f8", None),
        (np.int64([-(2**31), 2**31 - 1]), "i4", None),
        (np.int32([-7]), "i8", None),
        (np.int64([2**24, 2**40]), "f4", None),
        (np.float64([3, -0.0]), "i8", None),
        (np.int64([0, 1]), "?", None),
        (np.float64([1, 1e39]), "f4", "1e+39"),
        (np.float32([1, 70000]), "f2", "70000"),
        (np.int64([1, 2**31]), "i4", "2147483648"),
        (np.int64([1, -1]), "u8", "-1"),
        (np.uint64([1, 2**63]), "i8", "9223372036854775808"),
        (np.int64([1, 2**24 + 1]), "f4", "16777217"),
        (np.int64([1, 2**63 - 1]), "f8", "9223372036854775807"),
        (np.float64([1, 1.5]), "i8", "1.5"),
        (np.float64([1, np.nan]), "i4", "nan"),
        (np.int64([1, 2]), "?", "2"),
    ],
)
def test_an_input_of_another_type_is_converted_unless_a_value_is_lost(given, taken, lost):
    save(build([node("Identity", "x")], {"x": np.zeros(given.shape, taken)}))
    np.save("x.npy", given)
    said = infer("model.onnx", "--input", "x.npy", "--output", ".", status=2 if lost else 0).stderr
    if lost:
        assert f"can't hold its element 1, which is {lost}\n" in said
    else:
        assert f"converted from {given.dtype.name} to the model's {np.dtype(taken).name}" in said
        assert_same(np.load("y.npy"), given.astype(taken), 0)


@pytest.mark.parametrize("stdout", ["a closed pipe", "/dev/full", "closed"])
def test_outputs_are_saved_whatever_happens_to_standard_output(stdout):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe, open("/dev/full", "wb") as full:
        done = subprocess.run(
            [CAPER, "infer", *USUAL, "--output", "."],
            stdout=full if stdout == "/dev/full" else pipe,
            stderr=subprocess.PIPE,
            preexec_fn=(lambda: os.close(1)) if stdout == "closed" else None,
        )
    assert done.returncode == 2 and b"can't write to standard output" in done.stderr
    assert_same(np.load("y.npy"), Y)


def test_a_limit_on_files_stops_only_an_output_that_passes_it():
    def limited(*flags):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (1024, 1024))

        command = [CAPER, "infer", *USUAL, *flags]
        return subprocess.run(command, capture_output=True, text=True, preexec_fn=limit)

    assert limited().returncode == 0
    Path("y.npy").write_text("old")
    before = sorted(os.listdir())
    done = limited("--output", ".")
    assert done.returncode == 2 and "y.npy: File too large" in done.stderr
    assert Path("y.npy").read_text() == "old" and sorted(os.listdir()) == before


@pytest.mark.parametrize("link", [os.link, os.symlink])
@pytest.mark.parametrize("name", ["x.npy", "model.onnx", "weights"])
def test_no_output_replaces_an_input(name, link):
    onnx.save(onnx.load("model.onnx"), "model.onnx", save_as_external_data=True, location="weights")
    before = Path(name).read_bytes()
    link(name, "y.npy")
    assert "would replace an input" in infer(*USUAL, "--output", ".", status=2).stderr
    assert "would replace an input" in infer(*USUAL, "--stats", "y.npy", status=2).stderr
    assert Path(name).read_bytes() == before


def test_the_statistics_replace_no_output_and_no_case():
    assert "two files" in infer(*USUAL, "--output", ".", "--stats", "y.npy", status=2).stderr
    save_case("a", floats(1), floats(1))
    tensor = "cases/a/test_data_set_0/output_0.pb"
    assert "replace an input" in infer("--check", "cases", "--stats", tensor, status=2).stderr
    infer("--check", "cases")


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda whole: whole[:-1], "is truncated"),
        (lambda whole: whole[:20], "is truncated"),
        (lambda whole: whole * 2, "more than one array"),
        (lambda whole: b"1,2,3\n", "not a .npy file"),
        (lambda whole: b"PK" + whole, "an archive"),
        (lambda whole: whole.replace(b"<f4", b"<U1"), "no plain number"),
        (lambda whole: whole.replace(b"(32,", b"(-3,"), "negative"),
        (lambda whole: whole.replace(b"48), }" + b" " * 9, b"48000000000), }"), "past the limit"),
    ],
)
def test_bad_npy_files(spoil, words):
    Path("x.npy").write_bytes(spoil(Path("x.npy").read_bytes()))
    message = infer(*USUAL, status=2).stderr
    assert message.startswith("caper: x.npy: ") and words in message


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "name one model"),
        (["absent.onnx"], "absent.onnx: No such file"),
        (["."], "it is a folder"),
        (USUAL[:3], "needs --input b=FILE.npy of float32 [any]"),
        ([*USUAL[:3], "c=b.npy"], "no input c; its inputs are b, x"),
        ([*USUAL[:3], "b=x.npy"], "the shape [32, 48], but the model takes [any]"),
        ([*USUAL, "x=x.npy"], "x is given twice"),
        (["model.onnx", "--input", "x.npy"], "NAME=FILE.npy"),
        (["model.onnx", "--input", "x="], "NAME=FILE.npy"),
        ([*USUAL, "--output", "x.npy"], "can't write to the folder"),
        ([*USUAL, "--precision", "half"], "float32, bfloat16 or int8"),
        ([*USUAL, "--threads", "0"], "from 1 to 256"),
        ([*USUAL, "--afu", "forest"], "not a tensor AFU"),
        ([*USUAL, "--rtol", "1"], "need --check"),
        (["model.onnx", "--check", "."], "give nothing else"),
        (["--check", "x.npy"], "takes a folder"),
    ],
)
def test_refusals(arguments, words):
    done = infer(*arguments, status=2)
    assert words in done.stderr
    assert done.stdout == ""


def save_case(name, x, y, only=None):
    folder = Path("cases", name, "test_data_set_0")
    folder.mkdir(parents=True)
    save(build([only or node("Identity", "x")], {"x": x}), folder.parent / "model.onnx")
    save(numpy_helper.from_array(x), folder / "input_0.pb")
    save(numpy_helper.from_array(y), folder / "output_0.pb")


def test_check_passes_what_is_within_the_tolerance():
    save_case("near", floats(1, np.nan, np.inf), floats(1.0005, np.nan, np.inf))
    save_case(
        "deeper/bits", floats(1), np.uint16([0x3F80]), node("Cast", "x", to=TensorProto.BFLOAT16)
    )
    assert infer("--check", "cases").stdout == "2 of 2 cases passed\n"
    assert infer("--check", "cases/near").stdout == "1 of 1 cases passed\n"
    assert "1 of 2 cases" in infer("--check", "cases", "--rtol", "1e-4", status=1).stdout
    infer("--check", "cases", "--rtol", "0", "--atol", "0.001")


def test_check_names_each_failure_and_goes_on():
    save_case("a", floats(1, 2, 3), floats(1, 2.5, 3))
    save_case("b", floats(np.nan), floats(1))
    save_case("c", ints(2**60), ints(2**60 + 1))
    save_case("d", floats(1), floats([1]))
    save_case("e", floats(1), ints(1))
    save_case("f", floats(1), floats(1), node("Mystery", "x"))
    save_case("g", floats(1), floats(1))
    Path("cases/g/test_data_set_0/output_0.pb").unlink()
    save_case("h", floats(1), floats(1))
    assert infer("--check", "cases", status=1).stdout.splitlines() == [
        "FAILED a: y differs in 1 of 3 elements; element 1 is 2, not 2.5",
        "FAILED b: y differs in 1 of 1 elements; element 0 is nan, not 1",
        f"FAILED c: y differs in 1 of 1 elements; element 0 is {2**60}, not {2**60 + 1}",
        "FAILED d: y is float32 [1], not float32 [1, 1]",
        "FAILED e: y is float32 [1], not int64 [1]",
        "FAILED f: cases/f/model.onnx: these operators are not supported: Mystery",
        "FAILED g: test_data_set_0 has 1 inputs and 0 outputs, but the model has 1 and 1",
        "1 of 8 cases passed",
    ]


def test_check_refuses_a_folder_without_cases():
    Path("empty").mkdir()
    assert "has a model.onnx" in infer("--check", "empty", status=2).stderr
