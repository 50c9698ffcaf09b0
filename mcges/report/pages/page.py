"""report.html, and the figures that it holds."""

import re
from collections import Counter

from matplotlib.figure import Figure

from mcges.assessment.significance import is_significant
from mcges.model.drawing.figures import pdf_bytes, svg_text
from mcges.report.figures import charts
from mcges.report.figures.network import Picture
from mcges.report.pages.findings import findings_of
from mcges.report.pages.panels import Panel, panels_of, pictures_of
from mcges.report.pages.templating import templates
from mcges.report.statistics.analysis import Analysis
from mcges.report.statistics.arcs import is_pooled
from mcges.report.statistics.published import starts_like
from mcges.report.tables.layouts import caption, table_rows


def page_and_figures(analysis: Analysis) -> tuple[str, dict[str, str | bytes]]:
    """The page's text, and each figure's content by the name of its file."""
    results, summaries = analysis.results, _summary_figures(analysis)
    svgs = {name: svg_text(figure) for name, figure in summaries.items()}
    panels = {dataset: panels_of(analysis, dataset) for dataset in results.datasets}
    pictures = {dataset: pictures_of(analysis, dataset) for dataset in results.datasets}
    longer = analysis.longer_run
    page = (
        templates()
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
            is_significant=is_significant,
            is_pooled=is_pooled,
        )
    )
    files: dict[str, str | bytes] = {f"{name}.svg": svg for name, svg in svgs.items()}
    files |= {f"{name}.pdf": pdf_bytes(figure) for name, figure in summaries.items()}
    return page, files | _dataset_figures(panels, pictures, results.methods)


def _dataset_figures(
    panels: dict[str, list[Panel]], pictures: dict[str, list[Picture]], methods: list[str]
) -> dict[str, str]:
    plot, stem_of, files = templates().get_template("calibration.svg"), _file_stems(methods), {}
    for dataset, stem in _file_stems(list(panels)).items():
        for picture in pictures[dataset]:
            if picture.svg:
                files[f"network.{stem}.{stem_of[picture.method]}.svg"] = picture.svg
        for panel in panels[dataset][: max(1, len(pictures[dataset]))]:
            if panel.calibration:
                name = f"calibration.{stem}.{stem_of[panel.method]}.svg"
                files[name] = plot.render(calibration=panel.calibration)
    return files


def _summary_figures(analysis: Analysis) -> dict[str, Figure]:
    figures, ranking = {}, analysis.ranking
    if ranking.critical_difference is not None:
        figures["ranks"] = charts.draw_ranks(ranking, ranking.critical_difference)
    if len(analysis.time_and_accuracy) > 1:
        figures["time"] = charts.draw_accuracy_against_time(analysis.time_and_accuracy)
    if (published := analysis.results.record.published) and analysis.columns:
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
