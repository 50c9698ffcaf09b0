"""Numba's cache of machine code, made safe against edits elsewhere and against damaged files.

It lies beside the package or, where that is read-only, in the user's cache folder.
"""

import hashlib
import pickle
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, ModuleType
from typing import Any

from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import is_jitted


class DiskCache(FunctionCache):
    """The stored machine code of one kernel, keyed by everything that went into it."""

    def __init__(self, function: Any, reached: list[Any]) -> None:
        """Numba notices edits to the kernel's own file only, so the name covers all else."""
        digest = hashlib.sha256(repr(list(map(_description, reached))).encode()).hexdigest()
        function.__qualname__ = f"{function.__name__}_{digest[:10]}"
        super().__init__(function)

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # Numba would also import its compiler, which takes far longer
        try:
            return self._load_overload(signature, context)
        except Exception:  # a damaged pickle can raise anything
            self._forget()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except (
            OSError,
            EOFError,
            pickle.UnpicklingError,
        ):  # a full disk, say: the kernel still runs
            self._forget()

    def _forget(self) -> None:
        with suppress(OSError):
            self.flush()


def reached_by(kernel: Any) -> list[Any]:
    """The kernel, and every kernel, constant and record type that its machine code is made of."""
    reached = [kernel]
    for value in reached:
        for used in _used_by(value):
            if not is_jitted(used) or used not in filter(is_jitted, reached):
                reached.append(used)
    return reached


def _used_by(value: Any) -> Iterator[Any]:
    if is_jitted(value):
        function = value.py_func
        names = sorted({name for code in _codes(function.__code__) for name in code.co_names})
        used = [function.__globals__[name] for name in names if name in function.__globals__]
        for module in [each for each in used if isinstance(each, ModuleType)]:
            used += [vars(module)[name] for name in names if name in vars(module)]
        yield from used
        yield from (cell.cell_contents for cell in function.__closure__ or ())
    if is_jitted(value) or _is_record(value):
        yield from filter(_is_record, getattr(value, "__annotations__", {}).values())


def _description(value: Any) -> Any:
    """The same in every process, for as long as the value would compile alike."""
    if is_jitted(value):
        options = {
            k: sorted(v) if isinstance(v, set) else v for k, v in value.targetoptions.items()
        }
        codes = [
            (code.co_code, code.co_names, [c for c in code.co_consts if type(c) is not CodeType])
            for code in _codes(value.py_func.__code__)
        ]
        return options, codes, value.py_func.__defaults__
    if callable(value) or isinstance(value, ModuleType):
        return getattr(value, "__name__", ""), getattr(value, "_fields", ())
    return value.tolist() if hasattr(value, "tolist") else value


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _is_record(value: Any) -> bool:
    return isinstance(value, type) and hasattr(value, "_fields")
