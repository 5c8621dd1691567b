"""The file that holds a model of either kind: JSON with a format version and a checksum."""

import hashlib
import json
from pathlib import Path
from typing import Any, Literal

from rollwise.errors import RollwiseError
from rollwise.files import write_atomically
from rollwise_fw.core.model_file import MAGIC as DEVICE_MAGIC

Kind = Literal["roller", "gauge"]

FORMAT = "rollwise-model"
VERSION = 1
MAX_BYTES = 50_000_000


def checksum(body: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(body, sort_keys=True, allow_nan=False).encode()).hexdigest()


def write_model(path: Path, kind: Kind, body: dict[str, Any]) -> None:
    document = {"format": FORMAT, "version": VERSION, "kind": kind, "sha256": checksum(body), "model": body}
    write_atomically(path, json.dumps(document) + "\n")


def read_model(path: Path, expected: Kind | None = None) -> tuple[Kind, dict[str, Any]]:
    """Return the model's kind and body. The name `demo` stands for the shipped model of the expected kind."""
    if str(path) == "demo" and not path.is_file():
        path = demo_model_path(expected or "roller")
    if not path.is_file():
        raise RollwiseError(
            f"There is no model file {path}. Check the path, or make one with `rollwise train`."
        )
    damaged = RollwiseError(
        f"{path} is damaged or is not a Rollwise model. Restore a copy, or train it again."
    )
    if path.stat().st_size > MAX_BYTES:
        raise damaged
    data = path.read_bytes()
    if data.startswith(DEVICE_MAGIC):
        raise RollwiseError(f"{path} is a device file, for boards. Give the model that it was exported from.")
    try:
        document = json.loads(data)
        newer = document["format"] == FORMAT and document["version"] > VERSION
        intact = newer or (
            (document["format"], document["version"]) == (FORMAT, VERSION)
            and document["kind"] in ("roller", "gauge")
            and document["sha256"] == checksum(document["model"])
        )
    except (ValueError, KeyError, TypeError, RecursionError):
        raise damaged from None
    if newer:
        raise RollwiseError(
            f"{path} has format version {document['version']}, and this release reads up to {VERSION}. "
            "Upgrade Rollwise."
        )
    if not intact:
        raise damaged
    if expected not in (None, document["kind"]):
        raise RollwiseError(
            f"{path} is a {document['kind']} model, but a {expected} model is needed here. "
            f"Make one with `rollwise train {expected}`."
        )
    return document["kind"], document["model"]


def demo_model_path(kind: Kind) -> Path:
    import rollwise_models

    return Path(rollwise_models.__file__).with_name(f"demo-{kind}.json")
