"""The twelve real tables of `make working`, which `make test-working` builds."""

from functools import cache
from pathlib import Path

import yaml

from mcges import load_table
from tests.model.random_models import quietly

ROOT = Path(__file__).parents[1]
ENTRIES = {
    ROOT / "build/rdatasets" / entry["path"]: entry
    for entry in yaml.safe_load((ROOT / "configs/working.yaml").read_text("utf-8"))["datasets"]
}


@cache
def working_table(path):
    return quietly(load_table, path, ENTRIES[path]["target"], drop=ENTRIES[path].get("drop"))
