"""export.py MODEL FILE writes a Hugging Face encoder as PyTorch's default exporter does."""

import sys

import torch
import transformers


def main() -> None:
    model = transformers.AutoModel.from_pretrained(sys.argv[1]).eval()
    if model.main_input_name == "pixel_values":
        inputs, dynamic = {"pixel_values": torch.zeros(1, 3, 224, 224)}, None
    else:
        names = "input_ids", "attention_mask"
        inputs = {name: torch.ones(2, 12, dtype=torch.long) for name in names}
        dynamic = {name: dict.fromkeys((0, 1), torch.export.Dim.DYNAMIC) for name in names}
    torch.onnx.export(model, (), sys.argv[2], kwargs=inputs, dynamic_shapes=dynamic, verbose=False)


if __name__ == "__main__":
    main()
