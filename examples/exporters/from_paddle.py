"""Exports Paddle's ResNet-18, and runs it in Caper."""

import tempfile
from pathlib import Path

import paddle

from comparison import compare, images, pretrained_weights

weights = {
    name.replace("running_mean", "_mean").replace("running_var", "_variance"): array
    for name, array in pretrained_weights().items()
}
weights["fc.weight"] = weights["fc.weight"].T
model = paddle.vision.models.resnet18()
for name, parameter in model.state_dict().items():
    parameter.set_value(weights[name])
model.eval()

x = images()
expected = model(paddle.to_tensor(x)).numpy()
with tempfile.TemporaryDirectory() as folder:
    any_batch = paddle.static.InputSpec([None, 3, 224, 224], "float32", "x")
    paddle.onnx.export(model, f"{folder}/resnet18", input_spec=[any_batch])
    compare(Path(folder, "resnet18.onnx"), x, expected)
