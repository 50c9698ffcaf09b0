"""Noting a command as it was typed, for a report to say how to repeat it."""

import shlex

import click

# These say where and how to compute, and cannot change a result.
_LEFT_OUT = ("--out", "--jobs", "--scheduler")


class Repeatable(click.Command):
    """Its function gets the further argument `command`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        kept = [
            word
            for before, word in zip(["", *args], args, strict=False)
            if before not in _LEFT_OUT and word.partition("=")[0] not in _LEFT_OUT
        ]
        rest = super().parse_args(ctx, args)
        ctx.params["command"] = shlex.join(["mcges", str(self.name), *kept])
        return rest
