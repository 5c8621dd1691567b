"""The HTML page of a training: growth curve, held-out scores, and the paper's figures."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from rollwise import pages
from rollwise.roller import summary
from rollwise.roller.card import ModelCard
from rollwise.roller.evaluation import PassScore
from rollwise.roller.paper import PaperRun
from rollwise.roller.training import Trained

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MARKERS = "os^Dv"
MAX_LANES_IN_LEGEND = 8


def training_page(trained: Trained, card: ModelCard) -> str:
    runs = trained.fit.paper_runs
    return pages.render(
        "training.html",
        title="Test strip and roller model",
        simulated=card.simulated,
        card=card,
        trained=trained,
        summary=summary,
        strip_plot=_strip_plot(trained, card),
        loss_plot=_loss_plot(runs) if runs else None,
    )


def _strip_plot(trained: Trained, card: ModelCard) -> str:
    scores = trained.evaluation.passes
    estimated = trained.evaluation.rmse_percent is not None
    figure = pages.new_figure(height_in=3.2)
    growth = figure.add_subplot(1, 1 + estimated, 1)
    lanes = _by_lane(scores)
    for index, (lane, own) in enumerate(lanes.items()):
        numbers, labels = [score.number for score in own], [score.label_percent for score in own]
        label = f"lane {lane}" if len(lanes) <= MAX_LANES_IN_LEGEND else None
        growth.plot(numbers, labels, MARKERS[index % len(MARKERS)], markersize=4, label=label)
    growth.plot(*trained.fit.baselines.growth, color=pages.BLACK, label="growth curve")
    growth.axhline(card.target_low_percent, color=pages.BLACK, linestyle="--", linewidth=1, label="target")
    if card.target_high_percent is not None:
        growth.axhline(card.target_high_percent, color=pages.BLACK, linestyle="--", linewidth=1)
    growth.set(xlabel="Pass", ylabel=f"% of {card.reference}", title="Growth curve")
    growth.locator_params("x", integer=True)
    growth.legend(loc="lower right")
    if estimated:
        _draw_estimates(figure.add_subplot(1, 2, 2), lanes, trained.held_out)
    return pages.inline_image(figure)


def _by_lane(scores: Sequence[PassScore]) -> dict[str, list[PassScore]]:
    lanes: dict[str, list[PassScore]] = {}
    for score in scores:
        lanes.setdefault(score.lane, []).append(score)
    return lanes


def _draw_estimates(axes: "Axes", lanes: dict[str, list[PassScore]], held_out: str) -> None:
    for index, own in enumerate(lanes.values()):
        points = np.array([(score.label_percent, score.mean_percent) for score in own], float)
        axes.plot(*points.T, MARKERS[index % len(MARKERS)], markersize=4)
    axes.plot(ends := axes.get_xlim(), ends, color=pages.BLACK, linewidth=1)
    axes.set(xlabel="Label, %", ylabel="Mean estimate of the pass, %", title=f"Held-out {held_out}")


def _loss_plot(runs: Sequence[PaperRun]) -> str:
    figure = pages.new_figure(height_in=4.4)
    for place, run in enumerate(runs, 1):
        axes = figure.add_subplot(2, 2, place)
        axes.semilogy(run.training.training_loss, label="training")
        axes.semilogy(run.training.validation_loss, "--", label="validation")
        axes.plot(run.training.best_epoch, run.validation_loss, "o", color=pages.BLACK, label="kept")
        axes.set(xlabel="Epoch", ylabel="Cross-entropy", title=f"Network {run.name}")
    figure.axes[0].legend()
    return pages.inline_image(figure)
