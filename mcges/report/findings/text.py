"""A run's findings in order, and its methods in words, for a terminal and as Markdown."""

import textwrap

from mcges.experiment.config.methods import describe_method
from mcges.experiment.results.record import RunRecord
from mcges.report.findings import cautions, comparisons, winners
from mcges.report.findings.finding import Finding
from mcges.report.statistics.analysis import Analysis
from mcges.report.tables.markup import escape_markdown
from mcges.wording import printable

_TELLERS = (
    cautions.failures,
    comparisons.published,
    comparisons.claims,
    comparisons.contrast,
    winners.winner,
    cautions.missed_rows,
    cautions.breakdowns,
    winners.time,
)


def findings_of(analysis: Analysis) -> list[Finding]:
    return [finding for tell in _TELLERS if (finding := tell(analysis))]


def title_of(record: RunRecord) -> str:
    return str(record.config.get("title") or record.name)


def methods_in_words(record: RunRecord) -> dict[str, str]:
    """A line for each column of the tables, those that are only quoted included."""
    lines = {
        entry["name"]: entry.get("description") or describe_method(entry["name"], entry)
        for entry in record.config["methods"]
    }
    if published := record.published:
        for name in published.quoted:
            quoted = f"Not run here: its figures are quoted from {published.source}."
            lines[name] = f"{published.descriptions.get(name, '')} {quoted}".strip()
    return lines


def findings_text(analysis: Analysis) -> str:
    paragraphs, wrap = [], textwrap.TextWrapper(100, break_on_hyphens=False).fill
    for finding in findings_of(analysis):
        lines = [f"{finding.headline} {finding.detail}", *(f"- {p.text}" for p in finding.points)]
        paragraphs.append("\n".join(wrap(printable(line)) for line in lines))
    return "\n\n".join(paragraphs)


def findings_markdown(analysis: Analysis) -> str:
    """Without the times, so that it is the same on every machine."""

    def plain(text: str) -> str:
        return escape_markdown(printable(text))

    record = analysis.results.record
    parts = [f"# {plain(title_of(record))}"]
    for finding in findings_of(analysis):
        if finding.anchor != "time":
            parts.append(f"**{plain(finding.headline)}** {plain(finding.detail)}".strip())
            parts.append("\n".join(f"- {plain(point.text)}" for point in finding.points))
    methods = methods_in_words(record).items()
    parts += ["## Methods", "\n".join(f"- **{plain(m)}**: {plain(line)}" for m, line in methods)]
    if analysis.judgements:
        parts += ["## Claims", "Under each is the comparison that speaks least for it."]
    for number, claim in enumerate(analysis.judgements, start=1):
        where, weakest = f" ({claim.where})" if claim.where else "", claim.evidence[0]
        verdict = f"{number}. **{claim.verdict.capitalize()}.** {plain(claim.says + where)}"
        parts.append(f"{verdict}\n    - {plain(weakest.subject)}: {plain(weakest.figures)}.")
    return "\n\n".join(filter(None, parts)) + "\n"
