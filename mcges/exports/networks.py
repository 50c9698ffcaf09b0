"""A fitted model in other programs' formats: DOT, BIF and XMLBIF."""

import json
import math
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from mcges.errors import InputError, McgesWarning, Option
from mcges.exports.names import bif_word, kept_apart, xml_word
from mcges.model.base import Model
from mcges.model.description import describe
from mcges.model.network import MAX_TABLE_CELLS, Network, only_network
from mcges.wording import counted

NEVER = "never"  # pads a variable of one state, which pyAgrum refuses
# The format's own grammar, without which Weka's reader refuses a file. pyAgrum's stops at the
# closing `]>`, so that stands in what it alone takes for a comment.
XMLBIF_DOCTYPE = """<!DOCTYPE BIF [
  <!ELEMENT BIF (NETWORK)*>
  <!ATTLIST BIF VERSION CDATA #REQUIRED>
  <!ELEMENT NETWORK (NAME, (PROPERTY | VARIABLE | DEFINITION)*)>
  <!ELEMENT NAME (#PCDATA)>
  <!ELEMENT VARIABLE (NAME, (OUTCOME | PROPERTY)*)>
  <!ATTLIST VARIABLE TYPE (nature | decision | utility) "nature">
  <!ELEMENT OUTCOME (#PCDATA)>
  <!ELEMENT DEFINITION (FOR | GIVEN | TABLE | PROPERTY)*>
  <!ELEMENT FOR (#PCDATA)>
  <!ELEMENT GIVEN (#PCDATA)>
  <!ELEMENT TABLE (#PCDATA)>
  <!ELEMENT PROPERTY (#PCDATA)>
  <?pyagrum ><!-- ?>
]>
<!-- The network -->
"""


@dataclass(frozen=True, eq=False)
class Variable:
    """A node as it is exported. `table` has a row per configuration of the parents."""

    name: str
    states: list[str]
    parents: tuple[int, ...]
    table: np.ndarray


def to_dot(model: Model) -> str:
    """The structure, for Graphviz. An average's arcs bear their shares; the rare are comments."""
    return describe(model).dot()


def to_bif(model: Model) -> str:
    """The network with its tables. Comments list the names that BIF's grammar cannot hold."""
    variables = _variables(model, bif_word)
    changes = _changes(model, variables)
    _warn_of(changes, "The comments at the top list them all; XMLBIF (.xml) keeps the names.")
    lines = [f"// {change}" for change in changes]
    lines.append("network mcges {\n}")
    for variable in variables:
        states = f"[ {len(variable.states)} ] {{ {', '.join(variable.states)} }}"
        lines.append(f"variable {variable.name} {{\n  type discrete {states};\n}}")
    for variable in variables:
        lines += _bif_table(variable, [variables[parent] for parent in variable.parents])
    return "\n".join(lines) + "\n"


def to_xmlbif(model: Model) -> str:
    """The network with its tables, under the user's own names."""
    variables = _variables(model, xml_word)
    _warn_of(_changes(model, variables), "The order of variables and states is unchanged.")
    root = Element("BIF", VERSION="0.3")
    network = SubElement(root, "NETWORK")
    SubElement(network, "NAME").text = "mcges"
    for variable in variables:
        element = SubElement(network, "VARIABLE", TYPE="nature")
        SubElement(element, "NAME").text = variable.name
        for state in variable.states:
            SubElement(element, "OUTCOME").text = state
    for variable in variables:
        element = SubElement(network, "DEFINITION")
        SubElement(element, "FOR").text = variable.name
        for parent in variable.parents:
            SubElement(element, "GIVEN").text = variables[parent].name
        SubElement(element, "TABLE").text = " ".join(map(repr, variable.table.ravel().tolist()))
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{XMLBIF_DOCTYPE}{tostring(root, "unicode")}\n'


def _bif_table(variable: Variable, parents: list[Variable]) -> Iterator[str]:
    given = f" | {', '.join(parent.name for parent in parents)}" if parents else ""
    yield f"probability ( {variable.name}{given} ) {{"
    configurations = product(*(parent.states for parent in parents))
    for states, row in zip(configurations, variable.table.tolist(), strict=True):
        head = f"({', '.join(states)})" if parents else "table"
        yield f"  {head} {', '.join(map(repr, row))};"
    yield "}"


def _variables(model: Model, spell: Callable[[str, bool], str]) -> list[Variable]:
    if (network := only_network(model)) is None:
        raise InputError(
            f"This needs a single Bayesian network, and {model.why_no_network}, so an export would "
            "give other probabilities. Fit with ",
            Option("method", "auto"),
            " or MG_NB to get one that exports.",
        )
    _check_size(network)
    if model.costs is not None:
        _warn(
            "The export holds the probabilities only, and not the costs that decide a prediction."
        )
    schema = network.schema
    # pgmpy matches a BIF's variables whatever their letter case.
    names = kept_apart(
        (spell(n, True) for n in schema.names), str.lower if spell is bif_word else str
    )
    variables = []
    for node, family in enumerate(network.families):
        states = [*schema.state_names(node), *[NEVER] * (schema.sizes[node] == 1)]
        states = kept_apart(spell(state, False) for state in states)
        table = _padded(network.full_table(node)).reshape(-1, len(states))
        variables.append(Variable(names[node], states, family.parents, table))
    return variables


def _check_size(network: Network) -> None:
    sizes = [max(size, 2) for size in network.schema.sizes]
    cells = [math.prod(sizes[n] for n in (f.child, *f.parents)) for f in network.families]
    if sum(cells) > MAX_TABLE_CELLS:
        largest = network.schema.names[cells.index(max(cells))]
        raise InputError(
            f"Written out in full, the tables have {sum(cells):,} cells, and the limit for an "
            f"export is {MAX_TABLE_CELLS:,}. The largest is that of {largest!r}. "
            "Fit with a lower ",
            Option("max_parents"),
            ".",
        )


def _padded(table: np.ndarray) -> np.ndarray:
    """Give each axis of length one its state `NEVER`, which has probability zero."""
    for axis in np.flatnonzero(np.array(table.shape) == 1):
        table = np.concatenate([table, table * (axis < table.ndim - 1)], axis)
    return table


def _changes(model: Model, variables: list[Variable]) -> list[str]:
    """The names that had to be respelt."""
    changes = []
    for node, (name, variable) in enumerate(zip(model.schema.names, variables, strict=True)):
        if name != variable.name:
            changes.append(f"{json.dumps(name)} becomes {variable.name}")
        changes += [
            f"{json.dumps(name)} = {json.dumps(state)} becomes {written}"
            for state, written in zip(model.schema.state_names(node), variable.states, strict=False)
            if state != written
        ]
    return changes


def _warn_of(changes: list[str], advice: str) -> None:
    if changes:
        _warn(f"{counted(len(changes), 'name')} had to be respelt: {changes[0]}. {advice}")


def _warn(message: str) -> None:
    warnings.warn(message, McgesWarning, stacklevel=4)
