"""A run's findings in order, and its methods in words, for a terminal and as Markdown."""

from mcges.experiment.config.methods import describe_method
from mcges.experiment.results.record import RunRecord
from mcges.report.kit.findings import Finding, as_markdown, as_text
from mcges.report.kit.markup import escape_markdown
from mcges.report.run import cautions, reproduction, winners
from mcges.report.run.analysis import Analysis

_TELLERS = (
    cautions.failures,
    reproduction.published,
    reproduction.claims,
    reproduction.contrast,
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
    return as_text(findings_of(analysis))


def findings_markdown(analysis: Analysis) -> str:
    """Without the times, so that it is the same on every machine."""
    record, plain = analysis.results.record, escape_markdown
    timeless = (finding for finding in findings_of(analysis) if finding.section != "time")
    parts = [f"# {plain(title_of(record))}", as_markdown(timeless)]
    methods = methods_in_words(record).items()
    parts += ["## Methods", "\n".join(f"- **{plain(m)}**: {plain(line)}" for m, line in methods)]
    if analysis.judgements:
        parts += ["## Claims", "Under each is the comparison that speaks least for it."]
    for number, claim in enumerate(analysis.judgements, start=1):
        where, weakest = f" ({claim.where})" if claim.where else "", claim.evidence[0]
        verdict = f"{number}. **{claim.verdict.capitalize()}.** {plain(claim.says + where)}"
        parts.append(f"{verdict}\n    - {plain(weakest.subject)}: {plain(weakest.figures)}.")
    return "\n\n".join(filter(None, parts)) + "\n"
