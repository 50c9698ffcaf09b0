"""What every picture shares: its style, and its way into a file or a page."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

from mcges.errors import InputError, McgesWarning
from mcges.files import write_file

# Blue and orange stay apart under each common kind of colour blindness.
BLUE = "#1f6aa5"
ORANGE = "#d1701c"
INK = "#22272e"
GREY = "#6e7781"
PALE = "#d8dee4"

PICTURE_SUFFIXES = (".svg", ".png")
PNG_DPI = 160
MAX_PNG_PIXELS = 40_000_000
MAX_PNG_SIDE = 30_000

STYLE: dict[str, Any] = {
    "axes.edgecolor": GREY,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "font.size": 9,
    "pdf.fonttype": 42,  # TrueType, as publishers refuse matplotlib's default kind
    "svg.fonttype": "none",  # text stays text
    "svg.hashsalt": "mcges",  # the same figure gives the same bytes
    "text.color": INK,
    "text.parse_math": False,  # a user's "$" is a dollar; log axes then need a plain formatter
}


@contextmanager
def drawing() -> Iterator[None]:
    """Build figures inside this block, or decorator, to give them the house style."""
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def new_figure(width: float, height: float) -> Figure:
    """An empty figure, sized in inches, that keeps its labels from overlapping."""
    return Figure(figsize=(width, height), layout="constrained")


def svg_text(figure: Figure) -> str:
    """The figure as one compact <svg> element, fit for a file or to stand inline in HTML."""
    written = io.StringIO()
    no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    with drawing():
        figure.savefig(written, format="svg", metadata=no_metadata)
    svg = written.getvalue()
    return re.sub(r"<[^>]+>", lambda tag: _compact(tag[0]), svg[svg.index("<svg") :])


def pdf_bytes(figure: Figure) -> bytes:
    """The figure as a PDF with no date in it, so that it is the same on every run."""
    message = "The PDF figures' font lacks some characters of the names. Use the SVG files."
    return _with_fonts(figure, message, format="pdf", metadata={"CreationDate": None})


def picture_suffix(path: str | Path) -> str:
    """The suffix of a picture's path, in lower case, if it is one that can be written."""
    if (suffix := Path(path).suffix.lower()) not in PICTURE_SUFFIXES:
        raise InputError(f"Cannot draw to {path}. End the name in .svg or .png.")
    return suffix


def save_figure(figure: Figure, path: str | Path) -> None:
    """Write the figure atomically, as SVG or PNG by the path's suffix."""
    write_file(path, svg_text(figure) if picture_suffix(path) == ".svg" else _png(figure))


def _compact(tag: str) -> str:
    """Drop needless digits, and the group ids that would repeat on a page of several figures."""
    tag = re.sub(r'^<g id="[\w.]+_\d+"', "<g", tag)
    return re.sub(r' d="[^"]*"', lambda path: re.sub(r"(?<=\.\d\d)\d+|(?<= )\s+", "", path[0]), tag)


def _png(figure: Figure) -> bytes:
    width, height = figure.get_size_inches()
    dpi = min(PNG_DPI, (MAX_PNG_PIXELS / width / height) ** 0.5, MAX_PNG_SIDE / max(width, height))
    message = "The PNG's font lacks some characters. An SVG shows them in the viewer's fonts."
    return _with_fonts(figure, message, format="png", dpi=dpi, metadata={"Software": None})


def _with_fonts(figure: Figure, if_lacking: str, **options: Any) -> bytes:
    """The figure in a format that uses our font, with one warning for all that the font lacks."""
    written = io.BytesIO()
    with drawing(), warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", "Glyph .* missing")
        figure.savefig(written, **options)
    if any("Glyph" in str(warning.message) for warning in caught):
        warnings.warn(if_lacking, McgesWarning, stacklevel=4)
    return written.getvalue()
