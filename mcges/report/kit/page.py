"""A page as one HTML file that works offline. Its templates escape each name that they are given.

A page's own template extends `kit/page.html`, and takes its tables and charts from
`kit/parts.html`. Each section is the template of that name in the page's folder.
"""

import base64
import hashlib
import math
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
from jinja2 import ChoiceLoader, Environment, PackageLoader, PrefixLoader, StrictUndefined

from mcges import wording
from mcges.report.kit.findings import Finding
from mcges.wording import counted, printable


def render_page(
    folder: str, findings: Sequence[Finding], sections: Sequence[tuple[str, str]], **context: Any
) -> str:
    """Fill in `templates/FOLDER/page.html`. `sections` has the id and the heading of each."""
    script = (files(__package__) / "templates" / "kit.js").read_text("utf-8")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    shell = {"folder": folder, "findings": findings, "sections": sections}
    shell |= {"kit_script": script, "kit_digest": digest}
    return _templates().get_template(f"{folder}/page.html").render(shell | context)


def blocks(columns: Sequence[Any], most: int) -> list[Sequence[Any]]:
    """A wide table's columns in even parts, as paper cannot scroll."""
    size = math.ceil(len(columns) / math.ceil(len(columns) / most))
    return [columns[at : at + size] for at in range(0, len(columns), size)]


def svg_path(steps: Sequence[np.ndarray], digits: int = 2) -> str:
    """After the start, each step is a point to go to, or the three of a cubic curve."""
    numbers = [np.ravel(step).round(digits).tolist() for step in steps]
    moves = ["LC"[len(step) > 2] + " ".join(f"{at:g}" for at in step) for step in numbers]
    return "M" + "".join(moves)[1:]


@cache
def _templates() -> Environment:
    kit = PrefixLoader({"kit": PackageLoader("mcges.report.kit")})
    environment = Environment(
        loader=ChoiceLoader([kit, PackageLoader("mcges.report")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    helpers: list[Any] = [wording.fixed, wording.signed, wording.short, wording.as_typed]
    helpers += [wording.p_value, wording.p_clause, wording.duration, wording.share, wording.odds]
    helpers += [wording.percent, wording.amount, counted, printable, blocks, svg_path]
    by_name = {helper.__name__: helper for helper in helpers}
    environment.filters |= by_name
    environment.globals |= by_name
    environment.tests["known"] = wording.known
    return environment
