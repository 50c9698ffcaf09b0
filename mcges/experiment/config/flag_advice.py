"""The table reader's messages name flags of `mcges fit`. These say what to do in a config."""

import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from mcges.errors import InputError
from mcges.experiment.config.schema import DatasetSpec

_FLAG = re.compile(rf"(?<= )--(no-header|{'|'.join(DatasetSpec.model_fields)})\b")


def use_the_key(flag: str) -> str:
    if flag == "no-header":
        key = "header: false"
    elif DatasetSpec.model_fields[flag].annotation == list[str]:
        key = f"{flag}: [...]"
    else:
        key = f'{flag}: "..."'
    return f"In a config, write {key} in this data set's entry, in place of --{flag}."


def mend_the_file(flag: str) -> str:
    return f"--{flag} does not apply to published figures: change the file itself."


@contextmanager
def advising(advice: Callable[[str], str]) -> Iterator[None]:
    """Follow each error or warning of the block with `advice` on the flags that it names."""

    def advised(message: object) -> str:
        flags = dict.fromkeys(_FLAG.findall(str(message)))
        return "\n".join([str(message), *map(advice, flags)])

    caught: list[warnings.WarningMessage] = []
    try:
        with warnings.catch_warnings(record=True) as caught:
            yield
    except InputError as error:
        raise InputError(advised(error)) from error
    finally:
        for warning in caught:
            warnings.warn_explicit(
                advised(warning.message), warning.category, warning.filename, warning.lineno
            )
