"""What a run is compared with. It is copied into run.json, so that a report needs no other file."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from mcges.experiment.config.schema import Evaluation

Score = Annotated[float, Field(allow_inf_nan=False)]  # of the measure that the config names
VerdictName = Literal["holds", "does not hold", "cannot tell", "not run", "run in part"]


class Published(BaseModel):
    """Scores by data set and column. The `quoted` columns are none of the config's methods."""

    source: str
    note: str
    decimals: int = Field(ge=0)
    quoted: list[str]
    descriptions: dict[str, str] = {}
    figures: dict[str, dict[str, Score]]
    other_rows: int = 0
    """How many data sets the table has beside those of the config."""


class Comparison(BaseModel):
    """One of those that a claim's verdict rests on, as in claims.csv."""

    comparison: str
    figures: str
    comparison_verdict: VerdictName
    dataset: str = ""
    rule: str = ""
    """Earlier releases stated none."""


class Reference(BaseModel):
    """An earlier run: each repeat's score by data set and method, and its claims' verdicts."""

    name: str
    evaluation: Evaluation
    repeats: dict[str, dict[str, Annotated[list[Score], Field(min_length=1)]]]
    verdicts: dict[str, VerdictName]
    evidence: dict[str, list[Comparison]] = {}
