"""Install mcges as a user would, in a fresh environment outside the checkout, and try it.

`python .ci/installs.py wheel` takes the newest libraries, and runs the smoke config.
`python .ci/installs.py oldest` takes the oldest that pyproject.toml allows, and runs tests too.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TEST_TOOLS = ["hypothesis", "pytest", "pytest-timeout", "pytest-xdist", "xlsxwriter"]
TESTS_ON_OLDEST = ["tests/tables", "tests/model/test_estimator.py", "tests/model/test_file.py"]
TESTS_ON_OLDEST += ["tests/mgd/test_estimator.py", "tests/test_compiled.py"]
UNSHIPPED = shutil.ignore_patterns(".*", "__pycache__", "build", "*.egg-info")


def run(*command: str | Path, cwd: Path) -> None:
    print("+", *command, flush=True)
    subprocess.run(command, cwd=cwd, check=True)


def try_install(folder: Path, oldest: bool) -> None:
    scripts = folder / "env" / ("Scripts" if os.name == "nt" else "bin")
    uv = (sys.executable, "-m", "uv", "--quiet")
    install = (*uv, "pip", "install", "--python", folder / "env")
    run(*uv, "venv", "--python", sys.executable, "env", cwd=folder)
    # A copy, so that nothing left from an earlier build can reach the wheel.
    shutil.copytree(ROOT, folder / "source", ignore=UNSHIPPED)
    run(*install, "--resolution", "lowest-direct" if oldest else "highest", "./source", cwd=folder)
    run(scripts / "mcges", "run", "smoke", cwd=folder)
    if oldest:
        shutil.rmtree(folder / "source" / "mcges")  # or the tests would import this copy
        run(*install, *TEST_TOOLS, cwd=folder)
        run(scripts / "pytest", "-n", "2", *TESTS_ON_OLDEST, cwd=folder / "source")


if sys.argv[1:] not in (["wheel"], ["oldest"]):
    sys.exit(__doc__)
with tempfile.TemporaryDirectory() as name:
    try_install(Path(name), oldest=sys.argv[1] == "oldest")
