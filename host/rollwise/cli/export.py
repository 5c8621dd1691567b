"""`rollwise export`"""

from pathlib import Path
from typing import Annotated

import typer


def command(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A roller or gauge model, or `demo`.")],
    onnx: Annotated[Path | None, typer.Option(metavar="FILE", help="The float model as ONNX.")] = None,
    quantized_onnx: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The firmware's integer model as ONNX.")
    ] = None,
    device: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The file that the firmware loads.")
    ] = None,
) -> None:
    """Write a model as ONNX, or as int8 weights for the firmware. Scaling is included.

    Example: rollwise export roller.json --onnx roller.onnx --device roller.bin
    """
    from rollwise.cli.terminal import note
    from rollwise.exporting import export_model

    exported = export_model(model, onnx=onnx, quantized_onnx=quantized_onnx, device=device)
    note("\n".join(exported.notes))
    for path in filter(None, (onnx, quantized_onnx, device)):
        note(f"Wrote {path} ({path.stat().st_size:,} bytes).")
