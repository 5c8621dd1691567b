"""A sweep as JSON and as the paper's tables."""

import json
from dataclasses import asdict

from rollwise.gauge.card import SIMULATED_NOTICE
from rollwise.gauge.scales import decimals
from rollwise.gauge.sweep import SPLITS, Result, Study

TITLES = {"lm": "Levenberg-Marquardt", "br": "Bayesian regularisation", "scg": "Scaled conjugate gradients"}
HEADER = ["neurons", "time (ms)", *(f"{score} {split}" for score in ("RMSE", "R") for split in SPLITS)]


def records(study: Study) -> list[dict[str, object]]:
    return [asdict(result) | {"unit": study.unit, "simulated": study.simulated} for result in study.results]


def as_json_lines(study: Study) -> str:
    return "\n".join(map(json.dumps, records(study)))


def of_method(study: Study, method: str) -> list[Result]:
    return [result for result in study.results if result.method == method]


def tables(study: Study) -> dict[str, list[list[str]]]:
    """For each method's title, rows of cells under HEADER."""
    return {
        title: [
            [
                str(result.hidden),
                f"{1000 * result.time_s:.1f}",
                *(f"{getattr(result, split + '_rmse'):.{decimals(study.unit)}f}" for split in SPLITS),
                *(f"{getattr(result, split + '_r'):.3f}" for split in SPLITS),
            ]
            for result in of_method(study, method)
        ]
        for method, title in TITLES.items()
    }


def findings(study: Study) -> list[str]:
    digits, unit = decimals(study.unit), f" {study.unit}" if study.unit else ""
    first = study.results[0]
    lines = [
        f"Means of {first.repeats} random 60/20/20 splits of {study.pairs:,} pairs, "
        f"{'in whole lots' if study.whole_lots else 'row by row'}. On the test rows:",
        f"Raw gauge: RMSE {first.raw_test_rmse:.{digits}f}{unit}, R {first.raw_test_r:.3f}.",
    ]
    for method, title in TITLES.items():
        best = min(of_method(study, method), key=lambda result: result.test_rmse)
        lines.append(
            f"{title}, best with {best.hidden} neurons: RMSE {best.test_rmse:.{digits}f}{unit}, "
            f"R {best.test_r:.3f}. Its luckiest run had {best.best_test_rmse:.{digits}f}."
        )
    return lines


def as_text(study: Study) -> str:
    lines = [SIMULATED_NOTICE, ""] if study.simulated else []
    for title, rows in tables(study).items():
        lines.append(title)
        for row in HEADER, *rows:
            lines.append("  ".join(cell.rjust(len(name)) for cell, name in zip(row, HEADER, strict=True)))
        lines.append("")
    return "\n".join(lines + findings(study))
