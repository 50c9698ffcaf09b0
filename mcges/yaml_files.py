"""Reading a YAML file that a person wrote, with faults reported by file and line."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError, model_validator
from pydantic_core import PydanticCustomError

from mcges.errors import InputError, suggest

MAX_BYTES = 1_000_000
MAX_DEPTH = 40
MAX_VALUES = 200_000  # with every alias written out

Place = Sequence[str | int]
"""The keys and list positions that lead from the top of a file to one value."""

T = TypeVar("T")


class Section(BaseModel):
    """A mapping in a YAML file. It refuses an unknown key and offers the nearest known one."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, content: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in content if isinstance(content, dict) else ():
            if key not in known:
                problem = cls.describe_unknown(key, known)
                raise PydanticCustomError("unknown_key", "{text}", {"key": key, "text": problem})
        return content

    @classmethod
    def describe_unknown(cls, key: object, known: list[str]) -> str:
        """The message for a key that is not `known`. A subclass may give better advice."""
        return f"Unknown key {key!r}. {suggest(key, known)}"


@dataclass(frozen=True)
class YamlFile:
    """A file's content, with its parsed nodes, by which a fault is traced to its line."""

    path: Path
    content: Any
    root: yaml.Node

    def validate(self, schema: type[T]) -> T:
        """The content as `schema`, a pydantic model or any type that pydantic knows."""
        try:
            return TypeAdapter(schema).validate_python(self.content)
        except ValidationError as invalid:
            raise self.error(*_explain(invalid)) from None

    def error(self, place: Place, problem: object) -> InputError:
        """An error that starts with the file, and the line of the keys in `place`."""
        return InputError(f"{self.path}, line {self._line_of(place)}: ", problem)

    @contextmanager
    def blaming(self, *place: str | int) -> Iterator[None]:
        """Put the file, and the line of `place`, before any InputError that the block raises."""
        try:
            yield
        except InputError as error:
            raise self.error(place, error) from error

    def _line_of(self, place: Place) -> int:
        node = marked = self.root
        for step in place:  # a step that the file lacks, such as a union's tag, is passed over
            if isinstance(node, yaml.MappingNode):
                pairs = (pair for pair in reversed(node.value) if pair[0].value == str(step))
                marked, node = next(pairs, (marked, node))
            elif isinstance(node, yaml.SequenceNode) and step in range(len(node.value)):
                marked = node = node.value[step]
        return marked.start_mark.line + 1


def read_yaml(path: str | Path, holds_text: Callable[[Place], bool] | None = None) -> YamlFile:
    """A word or number is kept as it was typed in each place for which `holds_text` is true."""
    path = Path(path)
    try:
        with path.open("rb") as file:
            source = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if len(source) > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES:,} bytes for a YAML file.")
    try:
        loader = _Loader(source)
        root = loader.get_single_node()
        if root is None:
            raise InputError(f"{path} is empty.")
        if holds_text:
            _keep_as_typed(root, (), holds_text)
        return YamlFile(path, loader.construct_document(root), root)
    except yaml.MarkedYAMLError as error:
        raise InputError(f"{path}, {_describe_syntax(error)}") from None
    except yaml.YAMLError:
        raise InputError(f"{path} is not plain text. Save it as UTF-8.") from None


def validate_arguments(schema: type[T], arguments: dict[str, Any]) -> T:
    """Check settings that come from a call or a flag by the rules, and in the words, of a file."""
    try:
        return TypeAdapter(schema).validate_python(arguments)
    except ValidationError as invalid:
        raise InputError(_explain(invalid)[1]) from None


class _Loader(yaml.SafeLoader):
    """The safe loader, with limits, and with scalars read as in YAML 1.2.

    Version 1.1 would take a column called `no` for a Boolean, `010` for 8 and `1e-3` for text.
    """

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]

    def __init__(self, source: bytes) -> None:
        super().__init__(source)
        self.depth = 0
        self.values = 0
        self.extent_of: dict[yaml.Node, tuple[int, int]] = {}  # values held, and levels

    def scan_flow_scalar(self, style: Any) -> Any:
        try:
            return super().scan_flow_scalar(style)
        except (ValueError, OverflowError):  # from `chr`
            problem = "an escape names no character"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=self.get_mark()) from None

    def compose_node(self, parent: Any, index: Any) -> Any:
        event, values_before = self.peek_event(), self.values
        if self.depth >= MAX_DEPTH:
            raise _refusal(f"it is nested more than {MAX_DEPTH} levels deep", event)
        if getattr(event, "tag", None) not in (None, "!", "tag:yaml.org,2002:str"):
            raise _refusal("tags (words that start with '!') are not allowed", event)
        self.depth += 1
        node: Any = super().compose_node(parent, index)
        self.depth -= 1
        if not isinstance(event, yaml.AliasEvent):
            self.values += 1
            levels = 1 + max((self.extent_of[child][1] for child in _children(node)), default=0)
            self.extent_of[node] = (self.values - values_before, levels)
            _refuse_bad_keys(node)
        elif node in self.extent_of:
            self.values += self.extent_of[node][0]
        else:
            raise _refusal("an alias refers to a value that holds it", event)
        if self.values > MAX_VALUES or self.extent_of[node][1] > MAX_DEPTH:
            limits = f"{MAX_VALUES:,} values or {MAX_DEPTH} levels"
            raise _refusal(f"with its aliases written out it has more than {limits}", event)
        return node


for _tag, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9_]{0,60})",
    "float": r"[-+]?(([0-9]+\.[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]+|\.inf)",
    "merge": r"<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"({_pattern})$"), None)


def _children(node: yaml.Node) -> list[yaml.Node]:
    if isinstance(node, yaml.MappingNode):
        return [child for pair in node.value for child in pair]
    return node.value if isinstance(node, yaml.SequenceNode) else []


def _keep_as_typed(node: yaml.Node, place: Place, holds_text: Callable[[Place], bool]) -> None:
    if isinstance(node, yaml.MappingNode):
        for key, value in node.value:
            _keep_as_typed(value, (*place, key.value), holds_text)
    elif isinstance(node, yaml.SequenceNode):
        for position, value in enumerate(node.value):
            _keep_as_typed(value, (*place, position), holds_text)
    elif node.value and holds_text(place):
        is_unset = node.tag.endswith(":null") and isinstance(place[-1], str)
        if not is_unset:
            node.tag = "tag:yaml.org,2002:str"


def _refuse_bad_keys(node: yaml.Node) -> None:
    first_line: dict[str, int] = {}
    for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
        if not isinstance(key, yaml.ScalarNode):
            raise _refusal("a key must be a single word or number", key)
        if key.value in first_line:
            where = f"first given on line {first_line[key.value]}"
            raise _refusal(f"the key {key.value!r} is repeated ({where}); keep one", key)
        first_line[key.value] = key.start_mark.line + 1


def _refusal(problem: str, at: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=at.start_mark)


def _describe_syntax(error: yaml.MarkedYAMLError) -> str:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    context = error.context or ""
    if error.context_mark:
        context += f" from line {error.context_mark.line + 1}"
    advice = " Indent with spaces, not tabs." if r"'\t'" in str(error.problem) else ""
    if "escape" in str(error.problem):
        advice = " Put text with backslashes in single quotes."
    problem = f"{context}, {error.problem}" if context else error.problem
    return f"line {line}: Cannot read this YAML: {problem}.{advice}"


def _explain(invalid: ValidationError) -> tuple[Place, str]:
    """Where the deepest of pydantic's faults lies, and what it is in plain words."""
    fault = max(invalid.errors(), key=lambda fault: len(fault["loc"]))
    place, kind, context = fault["loc"], fault["type"], fault.get("ctx", {})
    key = next((repr(step) for step in reversed(place) if isinstance(step, str)), "The file")
    if place and isinstance(place[-1], int):
        key = f"Each entry of {key}"
    if kind == "unknown_key":
        return (*place, context["key"]), fault["msg"]
    if kind == "missing":
        return place, f"The key {key} is missing."
    if kind == "value_error":
        return place, str(context["error"])
    if kind == "too_short" and not fault["input"]:
        return place, f"{key} is empty."
    demand = fault["msg"].partition(" should ")[2]
    if kind in ("model_type", "dict_type", "model_attributes_type"):
        demand = "be a mapping of `key: value` pairs"
    elif kind in ("list_type", "tuple_type"):
        demand = "be a list, such as [a, b]"
    if not demand:
        return place, f"{key}: {fault['msg']}."
    given = "empty" if fault["input"] is None else f"{fault['input']!r:.60}"
    return place, f"{key} should {demand.partition(', unable')[0]}, not {given}."
