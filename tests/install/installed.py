"""Tries an installed package, with nothing beside it but NumPy. .ci/wheel runs this."""

import importlib.metadata
import sys
from pathlib import Path

import numpy as np

import caper

package = Path(caper.__file__).parent
assert package.is_relative_to(sys.prefix), package
assert (package / "py.typed").exists() and (package / "_native.pyi").exists()
assert caper.__version__ == importlib.metadata.version("caper")

square = np.float32([[1, 2], [3, -4]])
for afu in "tensor", "tensor-rtl":
    assert (caper.tensor.Accelerator(afu=afu).matmul(square, square) == square @ square).all()


def field(number, *parts):
    """A short field of Protocol Buffers."""
    body = b"".join(parts)
    return bytes([number << 3 | 2, len(body)]) + body


floats = field(2, field(1, b"\x08\x01"))
node = field(1, field(1, b"x"), field(2, b"y"), field(4, b"Relu"))
graph = field(7, node, field(11, field(1, b"x"), floats), field(12, field(1, b"y"), floats))
session = caper.InferenceSession(b"\x08\x08" + graph + field(8, b"\x10\x11"))
assert (session.run(None, {"x": square})[0] == square.clip(0)).all()

Path("stump.txt").write_text("""tree
version=v3
num_class=1
num_tree_per_iteration=1
max_feature_idx=1
objective=regression

Tree=0
num_leaves=2
num_cat=0
split_feature=1
threshold=0
decision_type=2
left_child=-1
right_child=-2
leaf_value=10 20

end of trees
""")
assert caper.forest.Scorer("stump.txt").predict(square).tolist() == [20, 10]

mapped = {line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines()}
ours = [Path(name) for name in mapped if "libcaper" in name or name.endswith(".afu")]
assert len(ours) == 4 and all(path.is_relative_to(sys.prefix) for path in ours), ours
print(f"caper {caper.__version__} works from {package}")
