"""Reading new rows by a model's columns."""

import subprocess
import sys

from tests.tables.loans import saved


def test_a_small_csv_is_read_without_the_slow_libraries(tmp_path):
    path = saved(tmp_path, "x\n1\n")
    code = f"""
import sys
from mcges.tables.encoding.training import Column
from mcges.tables.matching import read_features
list(read_features({str(path)!r}, [Column("x", cuts=(0,))]))
assert not {{"sklearn", "numba", "scipy", "openpyxl", "pyarrow.parquet"}} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
