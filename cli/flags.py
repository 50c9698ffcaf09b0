"""Spelling the options that the library's messages name as flags."""

import shlex
from collections.abc import Mapping

from mcges.errors import Option

# Any other option's flag is its own name, with hyphens.
FLAGS = {
    "class_weight": "--balanced",
    "costs": "--cost",
    "forbidden_arcs": "--forbid-arc",
    "keep_features": "--require-feature",
    "monotone": "--increasing or --decreasing",
    "n_jobs": "--jobs",
    "output": "-o",
    "params": "--param",
    "paths": "--path",
    "random_state": "--seed",
    "required_arcs": "--require-arc",
    "scoring": "--score",
}


def as_flag(option: Option) -> str:
    """What to type, ready to be pasted into a shell."""
    flag, value = FLAGS.get(option.name, f"--{option.name.replace('_', '-')}"), option.value
    if value is ... or value is True:
        return flag
    if value is False:
        return f"--no-{flag[2:]}"
    if option.name == "skip_rows":
        value = ",".join(map(str, value))
    if isinstance(value, Mapping):
        value = [f"{key}={item}" for key, item in value.items()]
    values = value if isinstance(value, list | tuple) else [value]
    return " ".join(f"{flag} {shlex.quote(str(item))}" for item in values)
