"""`python -m docs.tools`: rewrite the generated pages, and build the site in build/site."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from docs.tools.reference import PAGES

ROOT = Path(__file__).parents[2]
STAGE = ROOT / "build" / "manual"
LINK = re.compile(r"\]\((?!\w+:)([^)#\s]+)")


def stage(file: Path) -> None:
    """Copy a page and all that it links to, since MkDocs sees only one folder."""
    copy = STAGE / file.relative_to(ROOT)
    if copy.exists() or not file.is_file():  # MkDocs reports the broken link
        return
    copy.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(file, copy)
    if file.suffix == ".md":
        for link in LINK.findall(file.read_text(encoding="utf-8")):
            stage((file.parent / link).resolve())


for name, write in PAGES.items():
    (ROOT / name).write_text(write(), encoding="utf-8", newline="\n")
shutil.rmtree(STAGE, ignore_errors=True)
for page in [ROOT / "README.md", ROOT / "docs/tools/site.css", *ROOT.glob("docs/*/*.md")]:
    stage(page)
sys.exit(subprocess.call([sys.executable, "-m", "mkdocs", "build", "--strict"], cwd=ROOT))
