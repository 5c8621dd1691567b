"""Evaluations and results as text for a terminal."""

from rollwise.roller.card import SIMULATED_NOTICE, ModelCard
from rollwise.roller.evaluation import Evaluation
from rollwise.roller.results import Result
from rollwise.roller.training import Trained

BASELINE_NAMES = {"pass_count": "pass count", "cmv": "CMV curve"}


def counted(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {reason}" for reason, count in counts.items()) or "none"


def comparison(scores: Evaluation) -> str:
    """Whether the network earns its keep, in a sentence."""
    if scores.beats_baselines:
        return "The network beats both baselines."
    unbeaten = (BASELINE_NAMES[name] for name, share in scores.baselines.items() if share >= scores.accuracy)
    return f"The network does not beat the {' or the '.join(unbeaten)} baseline."


def passes_needed(card: ModelCard) -> str:
    target = f"{card.target_low_percent:g} % of {card.reference}"
    if card.passes_needed is None:
        return (
            f"The strip's growth curve never reached the target of {target}, so this model may never say "
            "that a mat is done. Roll the strip further, or set --edges and --target for your reference."
        )
    return f"The strip's growth curve reaches the target of {target} at pass {card.passes_needed}."


def evaluation_lines(scores: Evaluation, card: ModelCard, where: str) -> list[str]:
    lines = [SIMULATED_NOTICE] if card.simulated else []
    lines += [
        f"Right level {where} ({scores.windows} steady windows; a withheld one counts as wrong)",
        f"  {'network':<21}{scores.accuracy:7.1%}",
        *(
            f"  {BASELINE_NAMES[name] + ' baseline':<21}{share:7.1%}"
            for name, share in scores.baselines.items()
        ),
        comparison(scores),
        f"Withheld: {counted(scores.withheld)}",
    ]
    if scores.rmse_percent is not None:
        lines.append(
            f"Estimate against the labels: RMSE {scores.rmse_percent:.2f} points; "
            f"the 90 % intervals cover {scores.interval_coverage:.1%}"
        )
    names = [card.level_name(level) for level in range(1, len(scores.confusion) + 1)]
    width = 2 + max(7, *map(len, names))
    lines += ["", f"Confusion matrix, % of {card.reference} (rows: label, columns: level given)"]
    for name, row in [("", names), *zip(names, scores.confusion, strict=True)]:
        lines.append("".join(f"{cell:>{width}}" for cell in (name, *row)))
    return lines


def training_lines(trained: Trained, card: ModelCard) -> list[str]:
    fit = trained.fit
    low_hz, high_hz = fit.classifier.limits.frequency_hz
    lines = [
        *evaluation_lines(trained.evaluation, card, f"on held-out {trained.held_out}"),
        "",
        f"Trained on {fit.windows} windows. Left out: {counted(fit.left_out)}",
        f"Features: {fit.features}. Levels are given from {low_hz:.1f} to {high_hz:.1f} Hz.",
        passes_needed(card),
    ]
    if fit.classifier.limits.gain_free:
        lines.append(
            "Levels ignore the sensor's gain, so they cannot tell a higher amplitude setting from a denser "
            "mat. Keep the strip's setting. If this sensor stays on the drum, --same-sensor guards it."
        )
    if fit.paper_runs:
        lines += ["", "Network     validation loss  random split  held-out " + trained.held_out]
        for rank, run in enumerate(fit.paper_runs):
            held_out = "" if rank else f"{trained.evaluation.accuracy:16.1%}"
            lines.append(f"{run.name:<12}{run.validation_loss:15.3f}{run.accuracy('test'):14.1%}{held_out}")
        lines.append(
            "The paper's random split tests on windows that overlap its training windows, and flatters."
        )
    return lines


def result_line(result: Result, card: ModelCard | None) -> str:
    if result.level is None or card is None:
        line = f"withheld: {result.withheld}"
    else:
        line = f"level {result.level} ({card.level_name(result.level)} of {card.reference})"
    if result.percent is not None:
        line += f"  {result.percent:.1f} % [{result.percent_low:.1f}, {result.percent_high:.1f}]"
    if result.frequency_hz is not None:
        line += f"  {result.frequency_hz:.1f} Hz  CMV {result.cmv:.1f}"
    if result.amplitude_mm is not None:
        line += f"  {result.amplitude_mm:.2f} mm"
    return f"{result.time_s:8.2f} s  {line}{'  SIMULATED' if result.simulated else ''}"
