"""report.html, and the figures that it holds."""

from collections import Counter

from mcges.assessment.measures import MEASURES
from mcges.assessment.significance import is_significant
from mcges.model.drawing.figures import pdf_bytes, svg_text
from mcges.report.kit.charts import Plot
from mcges.report.kit.page import render_page
from mcges.report.kit.paper import paper_figure
from mcges.report.run.analysis import Analysis
from mcges.report.run.arcs import is_pooled
from mcges.report.run.breakdowns import symptoms
from mcges.report.run.cautions import describe_doubt
from mcges.report.run.charts import charts_of
from mcges.report.run.findings import findings_of, methods_in_words, title_of
from mcges.report.run.panels import panels_of
from mcges.report.run.published import CLOSE, starts_like
from mcges.report.run.tables import caption, protocols, table_rows


def page_and_figures(analysis: Analysis) -> tuple[str, dict[str, str | bytes]]:
    """The page's text, and its main charts for a paper, by the names of their files."""
    charts = charts_of(analysis)
    figures = {name: paper_figure(chart) for name, chart in charts.items()}
    files: dict[str, str | bytes] = {f"{name}.svg": svg_text(f) for name, f in figures.items()}
    files |= {f"{name}.pdf": pdf_bytes(figure) for name, figure in figures.items()}
    return _page(analysis, charts), files


def _page(analysis: Analysis, charts: dict[str, Plot]) -> str:
    results, longer = analysis.results, analysis.longer_run
    return render_page(
        "run",
        findings_of(analysis),
        _sections(analysis, charts),
        analysis=analysis,
        results=results,
        record=results.record,
        evaluation=results.record.evaluation,
        measure=analysis.measure,
        Measure=_capitalised(analysis.measure.title),
        measures=MEASURES,
        title=title_of(results.record),
        protocols=protocols(results),
        methods_in_words=methods_in_words(results.record),
        rows=table_rows(results),
        table_caption=caption(results),
        charts=charts,
        panels={dataset: panels_of(analysis, dataset) for dataset in results.datasets},
        starts_like_longer=longer is not None and starts_like(analysis.repeats, longer),
        failures=Counter((f.dataset, f.method, f.error) for f in results.failures),
        symptoms=symptoms,
        doubts=[describe_doubt(analysis, doubt) for doubt in results.doubts],
        close=CLOSE,
        is_significant=is_significant,
        is_pooled=is_pooled,
    )


def _sections(analysis: Analysis, charts: dict[str, Plot]) -> list[tuple[str, str]]:
    results, measure = analysis.results, _capitalised(analysis.measure.title)
    several = len(results.datasets) > 1
    sections = [
        ("methods", "Methods", True),
        ("failures", "Failed fits", results.failures),
        ("warnings", "Warnings", results.doubts),
        ("scores", measure, several),
        ("datasets", "Results", not several),
        ("tuning", "What tuning chose", analysis.choices),
        ("published", "Against the published figures", results.record.published),
        ("claims", "Claims", analysis.judgements),
        ("reference", "Against the earlier run", analysis.contrasts),
        ("ranks", "Ranks", several),
        ("time", f"{measure} against time", "time" in charts),
        ("datasets", "Data sets", several),
        ("repeat", "Repeating this run", True),
    ]
    return [(name, heading) for name, heading, is_shown in sections if is_shown]


def _capitalised(title: str) -> str:
    return title[0].upper() + title[1:]
