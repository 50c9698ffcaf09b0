"""The manual's examples run, and print what it says they do.

Each page runs in a folder of its own, from top to bottom. CONTRIBUTING.md says which blocks count.
"""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from mcges.cli.main import main

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(console|python)\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = {
    page.relative_to(ROOT).as_posix(): text
    for page in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*/*.md")])
    if BLOCK.search(text := page.read_text(encoding="utf-8"))
}


def comparable(text):
    """Without the last digits of a probability, which vary between machines."""
    return re.sub(r"(\.\d{9})\d+", r"\1", text).strip()


def run_console(block):
    assert block.startswith("$ "), block
    for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
        command, _, shown = step.replace("\\\n", "").partition("\n")
        program, *arguments = shlex.split(command, comments=True)
        if program == "cat" and not Path(*arguments).exists():
            Path(*arguments).write_text(shown, encoding="utf-8")
            continue
        if program in ("cat", "head"):
            printed = Path(arguments[-1]).read_text(encoding="utf-8")
        else:
            assert program == "mcges", command
            result = CliRunner().invoke(main, arguments, catch_exceptions=False)
            printed = result.output
            assert (result.exit_code != 0) == ("Error:" in shown), f"{command}\n{printed}"
        for line in shown.splitlines():
            assert comparable(line.removesuffix("...")) in comparable(printed), command


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::mcges.errors.McgesWarning")
@pytest.mark.parametrize("page", PAGES)
def test_a_pages_examples_are_true(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for table in (ROOT / "data/crx.csv", *ROOT.glob("docs/tutorials/*.csv")):
        shutil.copy(table, tmp_path)
    names = {"__name__": "example"}
    for language, block in BLOCK.findall(PAGES[page]):
        if language == "python":
            exec(compile(block, page, "exec"), names)
        else:
            run_console(block)
