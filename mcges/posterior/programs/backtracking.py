"""Where a proposal goes back to in a trace, and how much it redraws.

The first four are the backtracking strategies of Angelopoulos and Cussens. A component is a block,
or a choice outside every block: without those a shared hyperparameter could never change.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from mcges.errors import InputError, suggest
from mcges.posterior.programs.trace import Site, Trace


@dataclass(frozen=True)
class Move:
    sites: Callable[[Trace], list[Site]]
    onward: bool = False  # redraw everything after the site too
    sweep: bool = False  # take the sites in turn, not at random


def _choices(trace: Trace) -> list[Site]:
    return list(trace.choices)


def _components(trace: Trace) -> list[Site]:
    return [site for site in (*trace.choices, *trace.blocks) if len(site) == 1]


def _components_with_choices(trace: Trace) -> list[Site]:
    """In the order of the run, which a sweep needs. A known orphan's block makes no choice."""
    return [(name,) for name in dict.fromkeys([site[0] for site in trace.choices])]


def _subtrees(trace: Trace) -> list[Site]:
    return [*trace.blocks, *(site for site in trace.choices if len(site) == 1)]


MOVES = {
    "all": Move(_choices, onward=True),
    "parents": Move(_components, onward=True),
    "no_orphans": Move(_components_with_choices, onward=True),
    "single_component": Move(_components_with_choices, sweep=True),
    "subtree": Move(_subtrees),
    "single_choice": Move(_choices),
}
# The first two keep good later choices; "all" can reach any trace, whatever the prior rules out.
DEFAULT_MOVES = ("subtree", "single_choice", "all")


def move_names(names: str | Iterable[str]) -> list[str]:
    """The keys in `MOVES` of these names, which may be given as one text with commas."""
    listed = names.split(",") if isinstance(names, str) else list(names)
    if not listed:
        raise InputError(f"Name at least one move, from {', '.join(MOVES)}.")
    return [_find_move(name) for name in listed]


def _find_move(name: str) -> str:
    key = "_".join(str(name).lower().replace("-", " ").split())
    if key not in MOVES:
        raise InputError(f"Unknown move {name!r}. {suggest(name, MOVES)}")
    return key
