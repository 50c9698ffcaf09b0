"""`mcges sample`: the commands that draw structures from a posterior."""

from importlib import import_module

import click

from mcges.memory import require_room_to_learn

from .groups import CheckedGroup

# Each is a click command of its own name, in the module sample_<name>.
COMMANDS = ("network", "tree", "compare", "rows", "study")


class SampleCommands(CheckedGroup):
    """The subcommands of `mcges sample`, each imported only when it is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in COMMANDS:
            return None
        return getattr(import_module(f".sample_{name}", __package__), name)


@click.group(cls=SampleCommands)
def sample() -> None:
    """Sample networks or trees, to see which parts of a model to trust."""
    if click.get_current_context().invoked_subcommand != "rows":
        require_room_to_learn()
