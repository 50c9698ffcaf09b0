"""Reading a discrete network in the Bayesian Interchange Format."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from mcges.datasets.networks import KnownNetwork
from mcges.errors import InputError, suggest
from mcges.graph.constraints import find_cycle

MAX_PROBABILITIES = 20_000_000
MAX_PARENTS = 30
SUM_TOLERANCE = 0.011  # so that thirds may be written as 0.33

MAX_BYTES = 50_000_000
MARKS = "{}()[],;|"
_TOKEN = re.compile(
    r"""(?: \s+ | //[^\n]* | /\*.*?(?:\*/|\Z) )*+
        (?: (?P<quoted>"(?:\\"(?![\s,;(){}|])|[^"\n])*+" | '[^\n]{0,200}?'(?![^\s{}()\[\],;|]))
          | (?P<plain>[{}()\[\],;|"] | [^\s{}()\[\],;|"]+) )?""",
    re.VERBOSE | re.DOTALL,
)


@dataclass
class _Block:
    """A probability block as written. Each entry has its offset in the file, for messages."""

    offset: int
    child: str
    parents: list[str]
    entries: list[tuple[int, str | list[str], list[str]]] = field(default_factory=list)


def read_bif(path: str | Path) -> KnownNetwork:
    """Parse and check a file. A fault raises `InputError`, with its line where it has one."""
    tokens = Tokens(path)
    states, blocks = _parse(tokens)
    _check_names(tokens, states, blocks)
    parents = {node: blocks[node].parents for node in states}
    if cycle := find_cycle(parents):
        problem = f"The arcs {' -> '.join(cycle)} form a cycle. Remove one."
        raise tokens.error(problem, blocks[cycle[0]].offset)
    sizes = (math.prod(len(states[name]) for name in (node, *parents[node])) for node in states)
    if sum(sizes) > MAX_PROBABILITIES or max(map(len, parents.values())) > MAX_PARENTS:
        limits = f"{MAX_PROBABILITIES:,} probabilities and {MAX_PARENTS} parents for a variable"
        raise InputError(f"{path} is over the limits of {limits}.")
    tables = {node: _table(tokens, blocks[node], states) for node in states}
    return KnownNetwork(states, parents, tables)


def _parse(tokens: Tokens) -> tuple[dict[str, list[str]], dict[str, _Block]]:
    states: dict[str, list[str]] = {}
    blocks: dict[str, _Block] = {}
    while tokens.word is not None:
        offset = tokens.start
        if tokens.skip("network"):
            tokens.names_until("{")
            _close_block(tokens)
        elif tokens.skip("variable"):
            name = tokens.name()
            if name in states:
                raise tokens.error(f"The variable {name!r} is declared twice. Keep one.", offset)
            states[name] = _parse_states(tokens, name)
        elif tokens.skip("probability"):
            block = _parse_block(tokens, offset)
            if blocks.setdefault(block.child, block) is not block:
                raise tokens.error(f"{block.child!r} has two probability blocks. Keep one.", offset)
        else:
            raise tokens.unexpected("'network', 'variable' or 'probability'")
    if not states:
        raise InputError(f"{tokens.path} declares no variable. Give a network in BIF.")
    return states, blocks


def _close_block(tokens: Tokens) -> None:
    while tokens.skip_property():
        pass
    tokens.expect("}")


def _parse_states(tokens: Tokens, name: str) -> list[str]:
    tokens.expect("{")
    while tokens.skip_property():
        pass
    offset = tokens.start
    for keyword in ("type", "discrete", "["):
        tokens.expect(keyword)
    declared = tokens.name("the number of states")
    tokens.expect("]")
    tokens.expect("{")
    states = tokens.names_until(
        "}", int(declared) if re.fullmatch("[0-9]{1,9}", declared) else None
    )
    tokens.skip(";")
    if not states or declared != str(len(states)) or len(set(states)) < len(states):
        listed = f"{len(states)}, of which {len(set(states))} differ"
        raise tokens.error(f"{name!r} should have {declared} states, and lists {listed}.", offset)
    _close_block(tokens)
    return states


def _parse_block(tokens: Tokens, offset: int) -> _Block:
    tokens.expect("(")
    child = tokens.name()
    tokens.skip("|")
    block = _Block(offset, child, tokens.names_until(")"))
    tokens.expect("{")
    while not tokens.skip("}"):
        offset = tokens.start
        if tokens.skip_property():
            continue
        label: str | list[str] | None = next(filter(tokens.skip, ("table", "default", "(")), None)
        if label is None:
            raise tokens.unexpected("'table', a row such as '(yes, no) 0.1, 0.9;', or '}'")
        if label == "(":
            label = tokens.names_until(")", len(block.parents))
        block.entries.append((offset, label, tokens.names_until(";")))
    return block


def _check_names(tokens: Tokens, states: dict[str, list[str]], blocks: dict[str, _Block]) -> None:
    for block in blocks.values():
        family = [block.child, *block.parents]
        for name in family:
            if name not in states:
                problem = f"The variable {name!r} is not declared. {suggest(name, states)}"
                raise tokens.error(problem, block.offset)
        if len(set(family)) < len(family):
            raise tokens.error(
                f"The family of {block.child!r} names a variable twice.", block.offset
            )
    for name in states:
        if name not in blocks:
            raise InputError(f"{tokens.path}: {name!r} has no probability block. Was it cut short?")


def _table(tokens: Tokens, block: _Block, states: dict[str, list[str]]) -> np.ndarray:
    shape = [len(states[parent]) for parent in block.parents]
    n_states = len(states[block.child])
    table, default = np.full((*shape, n_states), np.nan), np.full(n_states, np.nan)
    for offset, label, words in block.entries:
        try:
            if label == "table":  # listed with the child's state changing slowest
                target = table
            else:
                target = default if label == "default" else table[_row(block, label, states)]
            if not np.isnan(target).all():
                raise InputError("These probabilities have been given already. Keep one line.")
            target[...] = _probabilities(words, target.shape)
        except InputError as error:
            raise tokens.error(error, offset) from None
    table[np.isnan(table[..., 0])] = default
    for gap in np.argwhere(np.isnan(table))[:1]:
        label = [states[parent][at] for parent, at in zip(block.parents, gap, strict=False)]
        row = f" for ({', '.join(label)})" if label else ""
        raise tokens.error(f"{block.child!r} has no probabilities{row}. Add them.", block.offset)
    return table


def _row(block: _Block, label: str | list[str], states: dict[str, list[str]]) -> tuple[int, ...]:
    if len(label) != len(block.parents):
        wanted = f"one state for each of the {len(block.parents)} parents of {block.child!r}"
        raise InputError(f"A row needs {wanted}, and this one has {len(label)}.")
    for parent, state in zip(block.parents, label, strict=True):
        if state not in states[parent]:
            raise InputError(f"{parent!r} has no state {state!r}. {suggest(state, states[parent])}")
    return tuple(states[parent].index(at) for parent, at in zip(block.parents, label, strict=True))


def _probabilities(words: list[str], shape: tuple[int, ...]) -> np.ndarray:
    if len(words) != math.prod(shape):
        raise InputError(f"Expected {math.prod(shape)} probabilities, and found {len(words)}.")
    values = np.array([_probability(word) for word in words])
    rows = np.moveaxis(values.reshape(shape[-1], *shape[:-1]), 0, -1)
    sums = rows.sum(axis=-1, keepdims=True)
    worst = sums.flat[np.abs(sums - 1).argmax()]
    if abs(worst - 1) > SUM_TOLERANCE:
        raise InputError(f"A variable's probabilities must add up to 1, and these give {worst:g}.")
    return rows / sums


def _probability(word: str) -> float:
    try:
        value = float(word)
    except ValueError:
        value = math.nan
    if not 0 <= value <= 1:
        raise InputError(f"Expected a probability from 0 to 1, not {word[:40]!r}.")
    return value


class Tokens:
    """`word` is the next word or mark, or None at the end. A quoted one is never a mark."""

    def __init__(self, path: str | Path) -> None:
        self.path, self.text = path, _read(path)
        self.word: str | None = None
        self.quoted, self.start, self.end = False, 0, 0
        self._advance()

    def error(self, problem: object, offset: int | None = None) -> InputError:
        """An error that names the file and the line of `offset`, or of the next word."""
        line = self.text.count("\n", 0, self.start if offset is None else offset) + 1
        return InputError(f"{self.path}, line {line}: ", problem)

    def unexpected(self, wanted: str) -> InputError:
        """The error for finding the next word, or the file's end, where `wanted` should be."""
        if self.word is None:
            return self.error(f"The file ends where {wanted} should come. Was it cut short?")
        return self.error(f"Expected {wanted}, not {self.word[:40]!r}. Correct the BIF file.")

    def skip(self, keyword: str) -> bool:
        """Pass the next word if it is this keyword or mark, and say whether it was."""
        found = self.word is not None and not self.quoted and self.word.lower() == keyword
        if found:
            self._advance()
        return found

    def expect(self, keyword: str) -> None:
        """Pass this keyword or mark, and raise if something else comes next."""
        if not self.skip(keyword):
            raise self.unexpected(repr(keyword))

    def name(self, wanted: str = "a name") -> str:
        """Take the next word, and raise if it is a mark or the file has ended."""
        word = self.word
        if word is None or (word in (*MARKS, '"') and not self.quoted):
            raise self.unexpected(wanted)
        self._advance()
        return word

    def names_until(self, closing: str, count: int | None = None) -> list[str]:
        """The words up to `closing`, with or without commas between them.

        If they are more than the `count` expected, the words between two commas are one name.
        """
        phrases: list[list[str]] = [[]]
        while not self.skip(closing):
            phrases[-1].append(self.name(f"a value or {closing!r}"))
            phrases += [[]] * self.skip(",")
        names = [" ".join(phrase) for phrase in phrases if phrase]
        return names if len(names) == count else [word for phrase in phrases for word in phrase]

    def skip_property(self) -> bool:
        """Pass a `property ...;` line, which holds free text."""
        if not self.skip("property"):
            return False
        while not self.skip(";"):
            if self.word is None:
                raise self.unexpected("';'")
            self._advance()
        return True

    def _advance(self) -> None:
        found = _TOKEN.match(self.text, self.end)
        assert found  # every part of the pattern is optional
        self.quoted = found["quoted"] is not None
        self.word = found["quoted"][1:-1].replace('\\"', '"') if self.quoted else found["plain"]
        if self.word is not None:
            self.start, self.end = found.end() - len(self.word), found.end()


def _read(path: str | Path) -> str:
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Unpack it, or save it as UTF-8.") from None
    if len(text) > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES:,} bytes for a BIF file.")
    return text
