"""Choosing methods by name, and giving each the parameters that it takes."""

import inspect
import logging
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from mcges.api.knowledge import Knowledge
from mcges.errors import InputError, McgesWarning, Option
from mcges.presets import PRESETS, find_preset, learner_class
from mcges.tables.files.names import folded
from mcges.wording import listed

SEARCH = "MG_NB"  # takes every score and every constraint on arcs


def preset_name(typed: str) -> str:
    """A preset's name, from any letter case."""
    name = next((name for name in PRESETS if folded(name) == folded(typed)), typed)
    find_preset(name)
    return name


def takes(method: str, parameter: str) -> bool:
    return parameter in inspect.signature(learner_class(find_preset(method).learner)).parameters


def default_method(params: Mapping[str, Any]) -> str:
    """`auto`, unless the user states something that only the paper's search takes."""
    refused = [name for name in params if not takes("auto", name)]
    if not refused or not all(takes(SEARCH, name) for name in refused):
        return "auto"
    notice = McgesWarning(f"Using {SEARCH}, as auto has no ", _option(refused[0], params), ".")
    logging.getLogger(__name__).info(notice)
    return SEARCH


def _option(name: str, params: Mapping[str, Any]) -> Option:
    is_field = name in (*Knowledge.__dataclass_fields__, "monotone", "class_weight")
    return Option(name) if is_field else Option("params", {name: params[name]})


def share_out(params: Mapping[str, Any], methods: Sequence[str]) -> list[dict[str, Any]]:
    """Each method as a config's entry, with the parameters that it takes."""
    for name in params:
        option = _option(name, params)
        unable = [method for method in methods if not takes(method, name)]
        if len(unable) == len(methods):
            able = [method for method in (SEARCH, "MGD") if takes(method, name)]
            example = f", such as {able[0]}" if able else ""
            raise InputError(
                option,
                f" does not apply to {' or '.join(methods)}. "
                f"Leave it out, or choose another method{example}.",
            )
        if unable:
            message = McgesWarning(option, f" does not apply to {', '.join(unable)}.")
            warnings.warn(message, stacklevel=2)
    return [
        {"name": method, "params": {k: v for k, v in params.items() if takes(method, k)}}
        for method in methods
    ]


def ignored_settings(params: Mapping[str, Any], methods: Sequence[str]) -> list[str]:
    """A sentence for each setting that `share_out` keeps from some methods."""
    unable = {name: [method for method in methods if not takes(method, name)] for name in params}
    return [
        f"The setting {name} does not apply to {listed(some)}, which ran without it."
        for name, some in unable.items()
        if some
    ]
