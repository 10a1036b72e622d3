"""Where a model's files come from: a folder or Hugging Face, and a cache of exports."""

import hashlib
import importlib
import json
import os
import sys
import tempfile
from pathlib import Path
from typing import Any


def fetch(model: str, name: str) -> Path:
    """A file of `model`, which is a folder or a name on Hugging Face."""
    if Path(model).is_dir():
        if not Path(model, name).is_file():
            raise ValueError(f"the folder {model} has no {name}")
        return Path(model, name)

    from huggingface_hub import hf_hub_download

    # Its errors have no base of their own.
    try:
        return Path(hf_hub_download(model, name))
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        raise ValueError(
            f"{model} is no folder, and Hugging Face did not give its {name}: {cause}"
        ) from error


def read_config(model: str) -> dict[str, Any]:
    path = fetch(model, "config.json")
    try:
        return dict(json.loads(path.read_bytes()))
    except (TypeError, ValueError) as error:
        raise ValueError(f"{path} is not a JSON object: {error}") from error


def cache_folder() -> Path:
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "caper", "models")
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def exported(model: str, exporter: str) -> Path:
    """The ONNX file that the module `exporter` makes of the model. It is only made once."""
    checkpoint, config = fetch(model, "model.safetensors"), read_config(model)
    status = checkpoint.stat()
    key = hashlib.sha256(
        repr((checkpoint.resolve(), status.st_size, status.st_mtime_ns, config)).encode()
    )
    for module in ("builder", exporter):
        key.update(Path(__file__).with_name(f"{module}.py").read_bytes())
    folder = cache_folder()
    path = folder / f"{Path(model).resolve().name}-{key.hexdigest()[:16]}.onnx"
    if not path.exists():
        print(f"Exporting {model} to {path}", file=sys.stderr)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            draft = Path(scratch, path.name)
            importlib.import_module(exporter).export(checkpoint, config, draft)
            draft.replace(path)
    return path
