"""The files of `rollwise sweep --out`: the gauge paper's figures 7 to 12, a page, and a CSV."""

import io
from collections.abc import Iterator
from pathlib import Path

from rollwise import pages
from rollwise.gauge import sweep_views as views
from rollwise.gauge.card import SIMULATED_NOTICE
from rollwise.gauge.sweep import SPLITS, Study
from rollwise.tables import csv_text

Curves = dict[str, list[float]]


def write_files(study: Study, folder: Path) -> None:
    images = {}
    for name, title, curves in _figures(study):
        png = _plot(study, title, curves, is_time=name == "time")
        (folder / f"{name}.png").write_bytes(png)
        images[title] = pages.png_address(png)
    page = pages.render(
        "sweep.html",
        title="Gauge correction: methods and network sizes",
        simulated=study.simulated,
        simulated_notice=SIMULATED_NOTICE,
        findings=views.findings(study),
        images=images,
        header=views.HEADER,
        tables=views.tables(study),
    )
    (folder / "sweep.html").write_bytes(page.encode())
    records = views.records(study)
    (folder / "sweep.csv").write_bytes(
        csv_text(list(records[0]), (list(row.values()) for row in records)).encode()
    )


def _figures(study: Study) -> Iterator[tuple[str, str, Curves]]:
    def curve(method: str, field: str) -> list[float]:
        return [getattr(result, field) for result in views.of_method(study, method)]

    def by_method(field: str) -> Curves:
        return {title: curve(method, field) for method, title in views.TITLES.items()}

    yield "train-rmse", "Error on the training rows", by_method("train_rmse")
    yield "test-rmse", "Error on the test rows", by_method("test_rmse")
    for method, title in views.TITLES.items():
        yield method, title, {split: curve(method, f"{split}_rmse") for split in SPLITS}
    yield "time", "Processor time of one training", by_method("time_s")


def _plot(study: Study, title: str, curves: Curves, is_time: bool) -> bytes:
    figure = pages.new_figure()
    axes = figure.subplots()
    sizes = sorted({result.hidden for result in study.results})
    for (label, values), marker in zip(curves.items(), "os^", strict=True):
        axes.plot(sizes, values, marker=marker, markersize=3, label=label)
    if not is_time:
        axes.axhline(study.results[0].raw_test_rmse, color=pages.BLACK, linestyle="--", label="raw gauge")
    rmse = f"RMSE ({study.unit})" if study.unit else "RMSE"
    axes.set(
        title=f"{title} (simulated)" if study.simulated else title,
        xlabel="Neurons in each hidden layer",
        ylabel="Seconds" if is_time else rmse,
    )
    figure.legend(loc="outside lower center", ncols=2)
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=130, metadata={"Software": None})
    return png.getvalue()
