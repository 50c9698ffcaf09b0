"""A small table with each kind of column, and ways to save it."""

import numpy as np
import pandas as pd

from mcges.tables.loading import load_table


def loans(rows=80):
    random = np.random.default_rng(0)
    repaid = random.random(rows) < 0.5
    frame = pd.DataFrame(
        {
            "amount": np.round(random.normal(1500, 1500, rows) + 3000 * repaid, 2),
            "age": random.integers(18, 70, rows),
            "city": np.where(random.random(rows) < 0.3 + 0.4 * repaid, "São Paulo", "New York"),
            "branch": random.choice(["007", "042", "113"], rows),
            "cover": random.choice(["None", "NA", "full"], rows),
            "owner": random.random(rows) < 0.3 + 0.4 * repaid,
            "status": np.where(repaid, "repaid", "late"),
        }
    )
    frame.loc[3, "amount"] = np.nan
    frame.loc[5, "city"] = None
    return frame


def saved(folder, content, name="table.csv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def load_text(folder, text, target="y", **options):
    return load_table(saved(folder, text), target, **options)


def with_labels(folder, separator=",", **columns):
    """A file of these columns, and a target `y` that none of them tells."""
    frame = pd.DataFrame(columns)
    frame["y"] = np.resize(list("nynyyynnynn"), len(frame))
    return saved(folder, frame.to_csv(index=False, sep=separator))


def column_of(folder, cells, name="x", separator=",", **options):
    """The table that holds these cells beside a second feature and a target."""
    rows = [(f'"{cell}"', "ab"[at % 2], "ny"[at % 7 % 2]) for at, cell in enumerate(cells)]
    text = "\n".join(separator.join(row) for row in [(name, "other", "y"), *rows])
    return load_text(folder, text, **options)


def assert_holds_loans(table):
    expected = loans()
    expected["owner"] = expected["owner"].astype(str)
    nominal = dict.fromkeys(["city", "branch", "cover", "owner", "status"], "category")
    expected = expected.astype({"age": float, **nominal})
    pd.testing.assert_frame_equal(table.features.join(table.labels), expected, check_exact=True)
