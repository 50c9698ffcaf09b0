"""The expression that gives a row's points, as `Points.at` does."""

from mcges.exports.points import HALF, Points
from mcges.exports.sql.dialects import Dialect
from mcges.exports.sql.scores import Scores
from mcges.exports.sql.syntax import NEW_LINE, case, joined, number
from mcges.model.score_table import features_of


def points_sql(points: Points, scores: Scores, dialect: Dialect) -> str:
    """It reads the states, and `log_odds`, which are those of the positive class."""
    lines = [scores.writer.write(table, table.values[..., 0]) for table in points.tables]
    branches = [("log_odds IS NULL", "NULL")]
    if features := features_of(points.tables):
        scaled = f"{number(points.offset)} - {number(points.factor)} * log_odds"
        branches.append((scores.any_unseen(features), f"FLOOR({scaled} + {HALF})"))
    total = case(branches, joined([str(points.base), *lines], f"{NEW_LINE}+ "))
    return f"CAST({total} AS {dialect.integer})"
