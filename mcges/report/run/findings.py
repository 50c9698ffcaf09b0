"""A run's findings in order, and its methods in words, for a terminal and as Markdown."""

from mcges.experiment.config.methods import describe_method
from mcges.experiment.results.record import RunRecord
from mcges.report.kit.findings import Finding, as_markdown, as_text
from mcges.report.kit.markup import escape_markdown
from mcges.report.run import breakdowns, cautions, reproduction, winners
from mcges.report.run.analysis import Analysis


def findings_of(analysis: Analysis) -> list[Finding]:
    """What should stop a reader comes first. On a benchmark, warnings on single sets can wait."""
    alerts = [cautions.failures, cautions.weak_winners]
    main = [reproduction.published, reproduction.claims, reproduction.contrast, winners.winner]
    main.insert(len(main) if analysis.is_benchmark else 0, cautions.doubts)
    tellers = [*alerts, *main, cautions.missed_rows, breakdowns.breakdowns, winners.time]
    return [finding for tell in tellers if (finding := tell(analysis))]


def title_of(record: RunRecord) -> str:
    """The config's title, or else its name."""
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
    """For a terminal."""
    return as_text(findings_of(analysis))


def findings_markdown(analysis: Analysis) -> str:
    """Without the times, so that it is the same on every machine."""
    record, plain = analysis.results.record, escape_markdown
    timeless = (finding for finding in findings_of(analysis) if finding.section != "time")
    parts = [f"# {plain(title_of(record))}", as_markdown(timeless)]
    methods = methods_in_words(record).items()
    parts += ["## Methods", "\n".join(f"- **{plain(m)}**: {plain(line)}" for m, line in methods)]
    if doubts := analysis.results.doubts:
        lines = (f"- {plain(cautions.describe_doubt(analysis, doubt))}" for doubt in doubts)
        parts += ["## Warnings", "\n".join(lines)]
    return "\n\n".join(filter(None, [*parts, *_claims_in_markdown(analysis)])) + "\n"


def _claims_in_markdown(analysis: Analysis) -> list[str]:
    if not (claims := analysis.judgements):
        return []
    plain, parts = escape_markdown, []
    for number, claim in enumerate(claims, start=1):
        where, weakest = f" ({claim.where})" if claim.where else "", claim.evidence[0]
        verdict = f"{number}. **{claim.verdict.capitalize()}.** {plain(claim.says + where)}"
        parts.append(f"{verdict}\n    - {plain(weakest.subject)}: {plain(weakest.figures)}.")
    rules = "\n".join(dict.fromkeys(f"- {rule}" for claim in claims for rule in claim.rules))
    ending = ["The verdicts follow these rules:", rules] * bool(rules)
    return ["## Claims", "Under each is the comparison that speaks least for it.", *parts, *ending]
