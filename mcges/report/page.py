"""report.html, and the figures that it holds. The templates escape every name."""

import math
import re
import shlex
from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from mcges.experiment.results.record import RunRecord
from mcges.model.drawing.figures import svg_text
from mcges.report import charts, formats
from mcges.report.analysis import Analysis
from mcges.report.findings import findings_of
from mcges.report.network_picture import Picture
from mcges.report.panels import Panel, panels_of, pictures_of
from mcges.report.published import starts_like
from mcges.report.recurrence import is_pooled
from mcges.report.significance import is_significant
from mcges.report.tables import caption, table_rows
from mcges.wording import counted


def page_and_figures(analysis: Analysis) -> tuple[str, dict[str, str | bytes]]:
    """The page's text, and each figure's content by the name of its file."""
    results, summaries = analysis.results, _summary_figures(analysis)
    svgs = {name: svg_text(figure) for name, figure in summaries.items()}
    panels = {dataset: panels_of(analysis, dataset) for dataset in results.datasets}
    pictures = {dataset: pictures_of(analysis, dataset) for dataset in results.datasets}
    longer = analysis.longer_run
    page = (
        _templates()
        .get_template("page.html")
        .render(
            analysis=analysis,
            results=results,
            record=results.record,
            evaluation=results.record.evaluation,
            findings=findings_of(analysis),
            rows=table_rows(results),
            table_caption=caption(results),
            svgs=svgs,
            panels=panels,
            pictures=pictures,
            starts_like_longer=longer is not None and starts_like(analysis.repeats, longer),
            failures=Counter((f.dataset, f.method, f.error) for f in results.failures),
            command=command_for(results.record),
        )
    )
    files: dict[str, str | bytes] = {f"{name}.svg": svg for name, svg in svgs.items()}
    files |= {f"{name}.pdf": charts.pdf_bytes(figure) for name, figure in summaries.items()}
    return page, files | _dataset_figures(panels, pictures, results.methods)


def _dataset_figures(
    panels: dict[str, list[Panel]], pictures: dict[str, list[Picture]], methods: list[str]
) -> dict[str, str]:
    plot, stem_of, files = _templates().get_template("calibration.svg"), _file_stems(methods), {}
    for dataset, stem in _file_stems(list(panels)).items():
        for picture in pictures[dataset]:
            if picture.svg:
                files[f"network.{stem}.{stem_of[picture.method]}.svg"] = picture.svg
        for panel in panels[dataset][: max(1, len(pictures[dataset]))]:
            if panel.calibration:
                name = f"calibration.{stem}.{stem_of[panel.method]}.svg"
                files[name] = plot.render(calibration=panel.calibration)
    return files


def command_for(record: RunRecord) -> str | None:
    """The command that repeats a run, or None for one that had no config."""
    if record.config_file is None:
        return None
    words = ["mcges", "run", record.config_file, "--fresh", "--seed", str(record.evaluation.seed)]
    if record.is_selection:
        words += ["--datasets", ",".join(record.datasets), "--methods", ",".join(record.methods)]
    if record.source != "bundled":
        words += ["--source", record.source]
    return shlex.join(words)


def _summary_figures(analysis: Analysis) -> dict[str, Figure]:
    figures, ranking = {}, analysis.ranking
    if ranking.critical_difference is not None:
        figures["ranks"] = charts.draw_ranks(ranking, ranking.critical_difference)
    if len(analysis.time_and_accuracy) > 1:
        figures["time"] = charts.draw_accuracy_against_time(analysis.time_and_accuracy)
    if (published := analysis.results.record.yardsticks.published) and analysis.columns:
        figures["published"] = charts.draw_differences(analysis.columns, published.source)
    return figures


def _file_stems(names: list[str]) -> dict[str, str]:
    """Names that any file system takes, and that differ even on one that ignores case."""
    stems = [re.sub(r"[^A-Za-z0-9_+-]+", "_", name)[:40] for name in names]
    uses = Counter(stem.lower() for stem in stems)
    return {
        name: stem if uses[stem.lower()] == 1 else f"{stem}~{number}"
        for number, (name, stem) in enumerate(zip(names, stems, strict=True), start=1)
    }


def blocks(columns: Sequence[Any], most: int) -> list[Sequence[Any]]:
    """A wide table's columns in even parts, as paper cannot scroll."""
    size = math.ceil(len(columns) / math.ceil(len(columns) / most))
    return [columns[at : at + size] for at in range(0, len(columns), size)]


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("mcges.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters: list[Any] = [formats.fixed, formats.signed, formats.short, formats.p_value]
    filters += [formats.p_clause, formats.duration, formats.share, counted, blocks]
    environment.filters |= {function.__name__: function for function in filters}
    environment.tests |= {"significant": is_significant, "pooled": is_pooled}
    return environment
