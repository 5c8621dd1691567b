import json
import re
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from rollwise.cli import options
from rollwise.cli.terminal import note, progress
from rollwise.errors import RollwiseError


def command(
    passes: options.PassesPath,
    out: Annotated[Path, typer.Option(help="The model file to write.")],
    recipe: Annotated[Literal["default", "paper"], typer.Option(help="Features and network.")] = "default",
    edges: Annotated[
        str | None, typer.Option(help="Percent compaction between the levels. Default: 95,96,97.")
    ] = None,
    target: Annotated[
        str | None, typer.Option(help="Target percent, or a band such as 93-96.5. Default: the highest edge.")
    ] = None,
    reference: Annotated[str, typer.Option(help="What 100 % is: Marshall, Gmm, ...")] = "reference density",
    reference_density: options.ReferenceDensity = None,
    gauge_model: options.GaugeModelPath = None,
    same_sensor: Annotated[
        bool | None,
        typer.Option(
            "--same-sensor/--any-gain",
            help="The strip's sensor will run the model, so another amplitude is another setting, and "
            "withholds the level. Default: yes for a strip from `rollwise record`.",
        ),
    ] = None,
    page: Annotated[
        Path | None, typer.Option(help="The HTML page to write. Default: beside the model.")
    ] = None,
    unit: options.RecordingUnit = None,
    rate: options.RecordingRate = None,
    drum: options.DrumChannel = None,
    cab: options.CabChannel = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Train a roller model on a test strip, and score it on held-out lanes.

    Example: rollwise train roller strip/passes.csv --reference Marshall --out roller.json
    """
    from rollwise.files import atomic_path, refuse_overwrite
    from rollwise.gauge import GaugeModel
    from rollwise.roller import summary
    from rollwise.roller.levels import Levels, reference_kg_m3
    from rollwise.roller.model import RollerModel
    from rollwise.roller.recordings import RecordingOptions
    from rollwise.roller.strip import read_strip
    from rollwise.roller.training import train_roller
    from rollwise.roller.training_page import training_page

    band = _percents("--target", target, "97 or 93-96.5", most=2) if target else []
    low, high = [*band, None, None][:2]
    edges_percent = tuple(_percents("--edges", edges, "95,96,97")) if edges else Levels.edges_percent
    levels = Levels(edges_percent, low, high, reference, reference_kg_m3(reference_density))
    page = page or out.parent / f"{out.stem}-training.html"
    if page.resolve() == out.resolve():
        raise RollwiseError(f"--out and --page are both {out}. Give two names.")
    gauge = GaugeModel.load(gauge_model) if gauge_model else None
    reading = RecordingOptions(unit, rate, drum, cab)
    with progress("Reading") as update:
        strip = read_strip(passes, levels, recipe == "paper", gauge, reading, update, same_sensor)
    for text in strip.notes:
        note(text)
    for output in (out, page):
        refuse_overwrite(output, passes, gauge_model or passes, *(each.path for each in strip.recordings))
    with progress("Training") as update:
        trained = train_roller(strip.passes, strip.levels, recipe, seed, update, strip.same_sensor)
    model = RollerModel.from_training(trained, strip)
    model.device_bytes()  # a model that cannot reach a board is refused here, not on the job
    with atomic_path(page) as scratch:
        scratch.write_text(training_page(trained, model.card), encoding="utf-8")
        model.save(out)
    if as_json:
        random_split = {run.name: run.accuracy("test") for run in trained.fit.paper_runs}
        extra = {"left_out": trained.fit.left_out, "random_split_accuracy": random_split}
        print(json.dumps({**asdict(model.card), **asdict(model.scores), **extra}))
    else:
        print(*summary.training_lines(trained, model.card), sep="\n")
    note(f"Wrote {out} and {page}")


def _percents(option: str, text: str, example: str, most: int = 100) -> list[float]:
    """Numbers of two or three digits. A comma before a single digit, as in 95,5, is a decimal comma."""
    plain = re.sub(r"(?<=\d),(?=\d\b)", ".", text.replace("%", " ")).strip()
    try:
        percents = [float(part) for part in re.split(r"[\s,;-]+", plain)]
    except ValueError:
        percents = []
    if not 1 <= len(percents) <= most:
        raise RollwiseError(f"{option} {text} is not understood. Write it like {example}.")
    return percents
