"""A group of commands that refuses a repeated flag where one of its values would be lost."""

import click

# Somebody who repeats one of these means both. A repeat of any other replaces the first.
_ADDING = {"groups", "weights", "counts", "time", "test", "about", "sheet", "methods", "datasets"}


class CheckedGroup(click.Group):
    """click keeps only the last value of a repeated flag, which would ignore `--groups a`."""

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if command is not None and not isinstance(command, click.Group):
            _refuse_repeats(command, click.Context(command, ctx, name), rest)
        return name, command, rest


def _refuse_repeats(command: click.Command, ctx: click.Context, args: list[str]) -> None:
    given = command.make_parser(ctx).parse_args(list(args))[2]
    for option in given:
        if option.name in _ADDING and given.count(option) > 1:
            remedy = "Join its values with commas" if option.metavar == "A,B" else "Keep one"
            raise click.UsageError(f"{option.opts[-1]} is given twice. {remedy}.", ctx)
