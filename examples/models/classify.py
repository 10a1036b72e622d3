"""Names what is in images, with ResNet-18."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

import command
import sources

MODEL = "timm/resnet18.a1_in1k"
# timm's configuration has no names for ImageNet's classes, which are WordNet's. This one has.
IMAGENET_NAMES = "microsoft/resnet-50"


def prepare(image: Image.Image, config: dict[str, Any]) -> NDArray[np.float32]:
    """Scales, crops and normalises it as timm does, to [1, 3, side, side]."""
    recipe = config["pretrained_cfg"]
    side = recipe["input_size"][-1]
    shorter = int(side / recipe["crop_pct"])
    width, height = (shorter * size // min(image.size) for size in image.size)
    scaled = image.convert("RGB").resize((width, height), Image.Resampling.BICUBIC)
    left, top = round((width - side) / 2), round((height - side) / 2)
    pixels = np.asarray(scaled.crop((left, top, left + side, top + side))) / 255
    pixels = (pixels - recipe["mean"]) / recipe["std"]
    return np.ascontiguousarray(pixels.transpose(2, 0, 1)[None], np.float32)


def read_image(path: Path) -> Image.Image:
    try:
        with Image.open(path) as image:
            return ImageOps.exif_transpose(image) or image.copy()
    except (OSError, Image.DecompressionBombError) as error:
        raise ValueError(f"can't read the image {path}: {error}") from error


def class_names(config: dict[str, Any]) -> list[str]:
    if "label_names" in config:
        return list(config["label_names"])
    classes = range(config["num_classes"])
    if len(classes) == 1000:
        try:
            names = sources.read_config(IMAGENET_NAMES)["id2label"]
            return [names[str(index)] for index in classes]
        except ValueError as error:
            print(f"The classes have only numbers: {error}", file=sys.stderr)
    return [f"class {index}" for index in classes]


def main() -> None:
    parser = command.parser(__doc__, MODEL)
    parser.add_argument("images", nargs="+", type=Path)
    parser.add_argument("--top", type=command.positive, default=5, help="how many to print (5)")
    arguments = parser.parse_intermixed_args()

    session = command.open_session(sources.exported(arguments.model, "export_resnet"), arguments)
    config = sources.read_config(arguments.model)
    names = class_names(config)
    for path in arguments.images:
        [[logits]] = session.run(None, {"images": prepare(read_image(path), config)})
        odds = np.exp(logits - logits.max())
        print(path)
        for index in np.argsort(-odds, kind="stable")[: arguments.top]:
            print(f"{odds[index] / odds.sum():7.1%}  {names[index]}")
    command.print_card(session, arguments)
    command.print_latency("an image", [session.last_report])


if __name__ == "__main__":
    command.run(main)
