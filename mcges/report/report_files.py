"""Writing a run's page, figures and statistics into its folder."""

from collections.abc import Container
from contextlib import ExitStack
from pathlib import Path

from mcges.errors import InputError
from mcges.experiment.claims.yardstick_files import STATISTICS_FOLDER
from mcges.files import replacing
from mcges.report.analysis import Analysis
from mcges.report.statistics_files import ROWS_OF, statistics_files

PAGE = "report.html"
FIGURES_FOLDER = "figures"
# Only these names are ever removed, so that a user's own files can stand beside them.
_OURS = {
    ".": [PAGE],
    FIGURES_FOLDER: [
        *(f"{name}.{kind}" for name in ("ranks", "time", "published") for kind in ("svg", "pdf")),
        "network.*.*.svg",
        "calibration.*.*.svg",
    ],
    STATISTICS_FOLDER: [*ROWS_OF],
}


def write_report(analysis: Analysis, folder: Path) -> None:
    """Replace the report's files together or not at all."""
    from mcges.report.page import page_and_figures  # --no-report need not wait for matplotlib

    page, figures = page_and_figures(analysis)
    contents = {folder / FIGURES_FOLDER / name: content for name, content in figures.items()}
    contents |= {folder / STATISTICS_FOLDER / n: t for n, t in statistics_files(analysis).items()}
    contents[folder / PAGE] = page
    with ExitStack() as drafts:
        for path, content in contents.items():
            draft = drafts.enter_context(replacing(path))
            path.parent.mkdir(exist_ok=True)
            draft.write_bytes(content.encode() if isinstance(content, str) else content)
    remove_report(folder, keep=contents)


def remove_report(folder: Path, keep: Container[Path] = ()) -> None:
    """An earlier run's report must not stand beside this run's tables."""
    for subfolder, patterns in _OURS.items():
        for path in [path for pattern in patterns for path in (folder / subfolder).glob(pattern)]:
            try:
                if path not in keep:
                    path.unlink()
            except OSError as error:
                raise InputError(
                    f"Cannot remove {path}, from an earlier report: {error.strerror}. "
                    "Remove it, then run the command again."
                ) from error
