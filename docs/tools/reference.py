"""The reference pages that are made from the code, as plain Markdown."""

import inspect
import re
from collections.abc import Iterator
from typing import Any

import click
from docstring_parser import DocstringStyle, parse

import mcges
from mcges.cli.main import main
from mcges.model.estimator import BaseClassifier

NOTICE = "<!-- Made from the code by `make docs`. Edit the docstrings, not this page. -->"
PYTHON_HEAD = """# Python names

Import each of these from `mcges`. [The Python guide](../guides/python.md) shows them at work."""
COMMANDS_HEAD = """# Commands

This is what `--help` prints for each command. Results go to standard output, and progress and
warnings to standard error. The exit status is 0 when all is done, 1 if some work failed, 2 for bad
usage or input, and 130 after Ctrl-C."""


def python_page() -> str:
    groups: dict[str, list[str]] = {"Estimators": [], "Functions": [], "Other classes": []}
    for name in dir(mcges):
        thing = getattr(mcges, name)
        kind = "Other classes" if inspect.isclass(thing) else "Functions"
        groups["Estimators" if hasattr(thing, "fit") else kind].append(name)
    parts = [NOTICE, PYTHON_HEAD]
    for title, names in groups.items():
        parts += [f"## {title}", " · ".join(f"[{name}](#{name.lower()})" for name in names)]
        if title == "Estimators":
            parts += ["### Shared by the classifiers", *_members(BaseClassifier, object)]
        for name in names:
            thing = getattr(mcges, name)
            parts += [f"### {name}", f"```py\n{_call(name, thing)}\n```", *_described(thing)]
            parts += _members(thing, BaseClassifier) if inspect.isclass(thing) else []
    return "\n\n".join(filter(None, parts)) + "\n"


def _described(thing: Any) -> Iterator[str]:
    docstring = parse(inspect.getdoc(thing) or "", DocstringStyle.NUMPYDOC)
    yield from (docstring.short_description or "", docstring.long_description or "")
    entries = []
    for entry in docstring.meta:
        if entry.args[0] in ("param", "attribute"):
            kind = getattr(entry, "type_name", None)
            entries.append(_bullet(entry.args[1], f" ({kind})" if kind else "", entry.description))
        elif entry.args[0] == "examples":
            yield f"```py\n{getattr(entry, 'snippet', '') or ''}\n{entry.description or ''}\n```"
        else:
            entries.append(_bullet("", f"**{entry.args[0].capitalize()}**", entry.description))
    yield "\n".join(entries)


def _members(owner: type, shared: type) -> list[str]:
    """The documented methods and properties that are ours, and that `shared` does not have."""
    entries = []
    for name, member in inspect.getmembers(owner):
        function = getattr(member, "fget", None) or getattr(member, "func", member)
        is_ours = str(getattr(function, "__module__", "")).startswith("mcges")
        is_shared = issubclass(owner, shared) and hasattr(shared, name)
        if inspect.isroutine(function) and is_ours and not is_shared and name[0] != "_":
            summary = (function.__doc__ or "").strip().partition("\n\n")[0]
            call = _call(name, member, width=1000) if callable(member) else name
            entries += [_bullet(call, "", summary)] if summary else []
    return ["Methods and properties:", "\n".join(entries)] if entries else []


def _bullet(name: str, kind: str, description: str | None) -> str:
    head = f"`{name}`{kind}" if name else kind
    return f"- {head}: {' '.join((description or '').split())}".removesuffix(": ")


def _call(name: str, thing: Any, width: int = 88) -> str:
    """The signature without its types, which the descriptions give in words."""
    signature = inspect.signature(thing)
    kept = [p for p in signature.parameters.values() if p.name != "self"]
    bare = inspect.Signature([p.replace(annotation=p.empty) for p in kept])
    text = re.sub(r"<function (\w+) at \w+>", r"\1", f"{name}{bare}")
    return "\n    ".join(re.findall(rf"\S.{{0,{width}}}(?:,(?= )|$)", text))


def commands_page() -> str:
    root = click.Context(main, info_name="mcges", terminal_width=96, max_content_width=96)
    return "\n\n".join([NOTICE, COMMANDS_HEAD, *_helps(root)]) + "\n"


def _helps(context: click.Context) -> Iterator[str]:
    yield f"## {context.command_path}\n\n```text\n{context.get_help()}\n```"
    if isinstance(context.command, click.Group):
        for name in context.command.list_commands(context):
            if command := context.command.get_command(context, name):
                yield from _helps(click.Context(command, context, name))


PAGES = {"docs/reference/python.md": python_page, "docs/reference/commands.md": commands_page}
