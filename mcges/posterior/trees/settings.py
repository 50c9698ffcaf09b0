"""The depth prior of Chipman, George and McCulloch (1998), and the priors within a leaf."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from mcges.errors import InputError
from mcges.yaml_files import Section, read_yaml, validate_arguments

MAX_DEPTH = 50
MAX_LEAVES = 4096

Positive = Annotated[float, Field(ge=1e-9, le=1e9, strict=True)]


class TreePrior(Section):
    """A node at depth d splits with probability alpha (1 + d)^-beta, if it can."""

    version: Literal[1] = 1
    alpha: float = Field(default=0.95, gt=0, lt=1, strict=True)
    beta: float = Field(default=1.0, ge=0, le=100, strict=True)
    min_leaf: int = Field(default=6, ge=1, strict=True)
    max_depth: int = Field(default=MAX_DEPTH, ge=1, le=MAX_DEPTH, strict=True)
    max_thresholds: int = Field(default=256, ge=1, strict=True)
    dirichlet: Positive = 1.0  # in rows, of each class in a leaf
    mean_weight: Positive = 0.1  # in rows, of the overall mean in a leaf's mean
    variance_weight: Positive = 3.0  # in rows, of the guess at a leaf's variance
    variance_share: Positive = 0.25  # that guess, over the target's variance

    @property
    def split_chances(self) -> np.ndarray:
        """By depth."""
        return np.append(self.alpha * np.arange(1.0, self.max_depth + 1) ** -self.beta, 0.0)


def tree_prior(path: str | PathLike[str] | None, overrides: Mapping[str, Any] | None) -> TreePrior:
    """The settings in a YAML file, or the defaults, with `overrides` laid over them."""
    prior = TreePrior() if path is None else read_yaml(Path(path)).validate(TreePrior)
    given = {name: np.asarray(value).tolist() for name, value in (overrides or {}).items()}
    try:
        return validate_arguments(TreePrior, prior.model_dump() | given)
    except InputError as error:
        raise InputError("A tree setting is not valid. ", error) from None
