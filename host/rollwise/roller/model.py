"""A trained roller model: the Python API, and the file that users keep."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self, get_args

import numpy as np

from rollwise import model_store
from rollwise.errors import RollwiseError
from rollwise.export.device_file import device_bytes
from rollwise.gauge import GaugeModel
from rollwise.nn.network import Predictor
from rollwise.progress import Progress, silent
from rollwise.roller.baselines import Baselines
from rollwise.roller.card import ModelCard
from rollwise.roller.classifier import Classifier, Recipe
from rollwise.roller.evaluation import Evaluation, evaluate
from rollwise.roller.levels import Levels
from rollwise.roller.limits import CELL_NAMES
from rollwise.roller.recordings import Recording, RecordingOptions, open_recording
from rollwise.roller.results import Result, results
from rollwise.roller.strip import Strip, read_strip
from rollwise.roller.training import Trained, train_roller
from rollwise.roller.windows import Windows, end_times_s, measure_blocks
from rollwise_fw.core import measurement as m
from rollwise_fw.core.judge import SCORE_ONE, Judge

PAPER_INPUT_STEP = 1 / 16384


@dataclass(frozen=True)
class RollerModel:
    classifier: Classifier
    baselines: Baselines
    held_out: str  # what `scores` were taken on: "lanes" or "passes"
    scores: Evaluation
    simulated: bool
    fingerprints: Sequence[int]  # of the training passes
    least_rate_hz: float  # a slower recording lacks lines that the model uses

    @classmethod
    def fit(
        cls,
        passes: Path | str,
        *,
        levels: Levels | None = None,
        recipe: Recipe = "default",
        gauge: GaugeModel | Path | str | None = None,
        same_sensor: bool | None = None,
        options: RecordingOptions | None = None,
        seed: int = 0,
        progress: Progress = silent,
    ) -> Self:
        """Train on a PASSES table. With `gauge`, its raw readings give the labels."""
        if recipe not in get_args(Recipe):
            raise RollwiseError(f"There is no recipe '{recipe}'. Use {' or '.join(get_args(Recipe))}.")
        gauge = GaugeModel.load(gauge) if isinstance(gauge, Path | str) else gauge
        levels = levels or Levels()
        strip = read_strip(Path(passes), levels, recipe == "paper", gauge, options, progress, same_sensor)
        for note in strip.notes:
            logging.getLogger("rollwise").warning(note)
        trained = train_roller(strip.passes, strip.levels, recipe, seed, progress, strip.same_sensor)
        return cls.from_training(trained, strip)

    @classmethod
    def from_training(cls, trained: Trained, strip: Strip) -> Self:
        fit, fingerprints = trained.fit, [one.fingerprint for one in strip.passes]
        rate_hz = min(fit.classifier.needed_rate_hz, *(each.rate_hz for each in strip.recordings))
        scores = trained.held_out, trained.evaluation
        return cls(
            fit.classifier, fit.baselines, *scores, strip.simulated, fingerprints, round(0.95 * rate_hz)
        )

    def check_rate(self, recording: Recording) -> None:
        if recording.rate_hz < self.least_rate_hz:
            raise RollwiseError(
                f"{recording.path} has {recording.rate_hz:.0f} samples a second, so it lacks harmonics that "
                f"this model uses. Record at {self.least_rate_hz:.0f} or more, or train at the lower rate."
            )

    def predict(
        self, recording: Recording | Path | str, options: RecordingOptions | None = None
    ) -> Iterator[Result]:
        """One result for each window, as the file is read."""
        if not isinstance(recording, Recording):
            recording = open_recording(recording, options)
        self.check_rate(recording)
        judge, done = Judge(self.classifier.settings), 0
        for windows in measure_blocks(recording.blocks(), recording.unit_known, self.is_paper):
            verdicts = self.classifier.verdicts(windows, judge)
            times_s = end_times_s(done, len(windows)).tolist()
            yield from results(str(recording.path), times_s, windows.measurements, verdicts, self.simulated)
            done += len(windows)

    def evaluate(self, strip: Strip) -> Evaluation:
        for recording in strip.recordings:
            self.check_rate(recording)
        return evaluate((self.classifier, self.baselines, one) for one in strip.passes)

    def score(self, measurements: np.ndarray) -> np.ndarray:
        """Verdicts for the consecutive measurements of a job log."""
        if self.is_paper:
            raise RollwiseError(
                "A model of the paper's recipe needs whole spectra, which a job log does not hold. "
                "Train one with the default recipe to score a log again."
            )
        judge, batch = Judge(self.classifier.settings), 10_000
        parts = np.split(measurements, range(batch, len(measurements), batch))
        return np.concatenate([self.classifier.verdicts(Windows(part), judge) for part in parts])

    @property
    def is_paper(self) -> bool:
        return self.classifier.recipe == "paper"

    @property
    def predictor(self) -> Predictor:
        return self.classifier.predictor

    @property
    def input_names(self) -> list[str]:
        if self.is_paper:
            return [f"x_{index * m.RATE_HZ // m.WINDOW}_hz" for index in range(1, m.WINDOW // 2 + 1)]
        return list(CELL_NAMES)

    @property
    def input_step(self) -> float:
        """What one count of the device's inputs is worth."""
        return PAPER_INPUT_STEP if self.is_paper else 1.0

    @cached_property
    def card(self) -> ModelCard:
        levels, rmse_percent = self.classifier.levels, self.scores.rmse_percent
        return ModelCard(
            id=model_store.checksum(self._body())[:12],
            recipe=self.classifier.recipe,
            simulated=self.simulated,
            reference=levels.reference,
            reference_density_kg_m3=levels.reference_density_kg_m3,
            edges_percent=list(levels.edges_percent),
            target_low_percent=levels.target_percent,
            target_high_percent=levels.target_high_percent,
            passes_needed=self.baselines.passes_needed(levels.target_percent),
            held_out=self.held_out,
            accuracy=round(self.scores.accuracy, 4),
            rmse_percent=None if rmse_percent is None else round(rmse_percent, 3),
        )

    def device_bytes(self) -> bytes:
        return device_bytes(
            self.predictor,
            "roller",
            self.classifier.recipe,
            self.classifier.settings,
            self.card.to_bytes(),
            input_step=self.input_step,
            output_step=1 / SCORE_ONE,
        )

    def save(self, path: Path | str) -> None:
        model_store.write_model(Path(path), "roller", self._body())

    @classmethod
    def load(cls, path: Path | str) -> Self:
        """`demo` names the shipped model, which knows only simulated asphalt."""
        _, body = model_store.read_model(Path(path), "roller")
        return cls(
            Classifier.from_json(body["classifier"]),
            Baselines(**body["baselines"]),
            body["held_out"],
            Evaluation.from_json(body["scores"]),
            body["simulated"],
            body["fingerprints"],
            body["least_rate_hz"],
        )

    def _body(self) -> dict[str, Any]:
        return {
            "simulated": self.simulated,
            "held_out": self.held_out,
            "scores": asdict(self.scores),
            "baselines": asdict(self.baselines),
            "fingerprints": list(self.fingerprints),
            "least_rate_hz": self.least_rate_hz,
            "inputs": self.input_names,
            "classifier": self.classifier.to_json(),
        }
