import json
from dataclasses import asdict, replace

from rollwise.cli import options
from rollwise.cli.terminal import note, progress


def command(
    model_path: options.RollerModelPath,
    passes: options.PassesPath,
    gauge_model: options.GaugeModelPath = None,
    reference_density: options.ReferenceDensity = None,
    unit: options.RecordingUnit = None,
    rate: options.RecordingRate = None,
    drum: options.DrumChannel = None,
    cab: options.CabChannel = None,
    as_json: options.Json = False,
) -> None:
    """Score a roller model on labelled passes, beside the pass-count and CMV baselines.

    Example: rollwise evaluate roller.json other-lane/passes.csv
    """
    from rollwise.gauge import GaugeModel
    from rollwise.roller import summary
    from rollwise.roller.levels import reference_kg_m3
    from rollwise.roller.model import RollerModel
    from rollwise.roller.recordings import RecordingOptions
    from rollwise.roller.strip import read_strip

    model = RollerModel.load(model_path)
    levels = model.classifier.levels
    if reference_density is not None:
        levels = replace(levels, reference_density_kg_m3=reference_kg_m3(reference_density))
    gauge = GaugeModel.load(gauge_model) if gauge_model else None
    reading = RecordingOptions(unit, rate, drum, cab)
    with progress("Reading") as update:
        strip = read_strip(passes, levels, model.is_paper, gauge, reading, update)
    for text in strip.notes:
        note(text)
    scores = model.evaluate(strip)
    seen = sum(one.fingerprint in model.fingerprints for one in strip.passes)
    if seen:
        note(
            f"The model was trained on {seen} of these {len(strip.passes)} passes, which flatters it. "
            f"On held-out {model.held_out} it had {model.scores.accuracy:.1%}."
        )
    if as_json:
        about = {"simulated": model.simulated or strip.simulated, "passes_trained_on": seen}
        print(json.dumps({**asdict(scores), **about}))
    else:
        scored = sum(one.steady.any() for one in strip.passes)
        where = f"on {scored} {'simulated ' if strip.simulated else ''}passes"
        print(*summary.evaluation_lines(scores, model.card, where), sep="\n")
