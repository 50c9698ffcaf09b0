"""report.html, and the figures that it holds."""

import re
from collections import Counter

from matplotlib.figure import Figure

from mcges.assessment.measures import MEASURES
from mcges.assessment.significance import is_significant
from mcges.model.drawing.figures import pdf_bytes, svg_text
from mcges.report.figures import charts
from mcges.report.findings.cautions import breakdown
from mcges.report.findings.text import findings_of, methods_in_words, title_of
from mcges.report.pages.panels import Panel, panels_of
from mcges.report.pages.templating import templates
from mcges.report.statistics.analysis import Analysis
from mcges.report.statistics.arcs import is_pooled
from mcges.report.statistics.published import starts_like
from mcges.report.tables.layouts import caption, protocols, table_rows


def page_and_figures(analysis: Analysis) -> tuple[str, dict[str, str | bytes]]:
    """The page's text, and each figure's content by the name of its file."""
    results, longer = analysis.results, analysis.longer_run
    wide, narrow = (_charts(analysis, width) for width in (charts.WIDTH, charts.PHONE_WIDTH))
    svgs = {name: (svg_text(wide[name]), svg_text(narrow[name])) for name in wide}
    panels = {dataset: panels_of(analysis, dataset) for dataset in results.datasets}
    template = templates().get_template("page.html")
    page = template.render(
        analysis=analysis,
        results=results,
        record=results.record,
        evaluation=results.record.evaluation,
        measure=analysis.measure,
        measures=MEASURES,
        title=title_of(results.record),
        protocols=protocols(results),
        findings=findings_of(analysis),
        methods_in_words=methods_in_words(results.record),
        rows=table_rows(results),
        table_caption=caption(results),
        svgs=svgs,
        panels=panels,
        starts_like_longer=longer is not None and starts_like(analysis.repeats, longer),
        failures=Counter((f.dataset, f.method, f.error) for f in results.failures),
        breakdown=breakdown,
        is_significant=is_significant,
        is_pooled=is_pooled,
    )
    files: dict[str, str | bytes] = {f"{name}.svg": svg for name, (svg, _) in svgs.items()}
    files |= {f"{name}.pdf": pdf_bytes(figure) for name, figure in wide.items()}
    return page, files | _panel_figures(panels, results.methods)


def _charts(analysis: Analysis, width: float) -> dict[str, Figure]:
    figures, ranking = {}, analysis.ranking
    if ranking.critical_difference is not None:
        figures["ranks"] = charts.draw_ranks(ranking, ranking.critical_difference, width)
    if len(points := analysis.time_and_score) > 1:
        figures["time"] = charts.draw_score_against_time(points, analysis.measure, width)
    if analysis.columns:
        figures["published"] = charts.draw_differences(
            analysis.columns, analysis.compared_measure, width
        )
    return figures


def _panel_figures(panels: dict[str, list[Panel]], methods: list[str]) -> dict[str, str]:
    network, plot = map(templates().get_template, ("network.svg", "calibration.svg"))
    stem_of, files = _file_stems(methods), {}
    for dataset, stem in _file_stems(list(panels)).items():
        for panel in panels[dataset]:
            ending = f"{stem}.{stem_of[panel.method]}.svg"
            if panel.picture and panel.picture.rows:
                files[f"network.{ending}"] = network.render(picture=panel.picture)
            if panel.calibration:
                files[f"calibration.{ending}"] = plot.render(calibration=panel.calibration)
    return files


def _file_stems(names: list[str]) -> dict[str, str]:
    """Names that any file system takes, and that differ even on one that ignores case."""
    stems = [re.sub(r"[^A-Za-z0-9_+-]+", "_", name)[:40] for name in names]
    uses = Counter(stem.lower() for stem in stems)
    return {
        name: stem if uses[stem.lower()] == 1 else f"{stem}~{number}"
        for number, (name, stem) in enumerate(zip(names, stems, strict=True), start=1)
    }
