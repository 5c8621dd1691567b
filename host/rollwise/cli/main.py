"""The `rollwise` entry point."""

import os
import sys
from importlib import import_module

import typer

from rollwise.errors import RollwiseError

# Each is the function `command` of the module of that name; `train roller` is in train_roller.py.
COMMANDS = (
    "demo",
    "simulate",
    "train roller",
    "train gauge",
    "evaluate",
    "classify",
    "correct",
    "sweep",
    "export",
    "flash",
    "doctor",
    "record",
    "emulate",
    "monitor",
    "report",
    "pwl",
)


def _show_version(wanted: bool) -> None:
    if wanted:
        from rollwise_fw import __version__

        print(__version__)
        raise typer.Exit


def _root(
    version: bool = typer.Option(False, "--version", callback=_show_version, help="Show the version."),
) -> None:
    """Asphalt compaction levels while the roller is still on the mat.

    Example: rollwise demo
    """


def build_app(arguments: list[str]) -> typer.Typer:
    """Load only the command that is called, or all of them for the help page."""
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    train = typer.Typer(
        no_args_is_help=True,
        help="Train a roller model or a gauge correction.\n\n"
        "Example: rollwise train roller strip/passes.csv --out roller.json",
    )
    app.add_typer(train, name="train")
    called = [name for name in COMMANDS if name.split() == arguments[: len(name.split())]]
    for name in called or COMMANDS:
        module = import_module(f"rollwise.cli.{name.replace(' ', '_')}")
        group = train if name.startswith("train ") else app
        group.command(name.split()[-1])(module.command)
    return app


def main() -> None:
    # Our matrices are small: BLAS threads cost more than they give, and change the rounding.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        build_app(sys.argv[1:])(prog_name="rollwise")
    except RollwiseError as error:
        sys.exit(f"rollwise: {error}")
    except OSError as error:
        sys.exit(f"rollwise: {error.filename}: {error.strerror}." if error.filename else f"rollwise: {error}")
