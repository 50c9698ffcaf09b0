"""Compiles a kernel with all that it calls as one program.

Left alone, Numba optimises each function and makes its machine code, and then does so again inside
every caller, all the way up. Here a callee stops at LLVM's intermediate form, and only the kernel
that Python calls goes further. That halves the time to compile.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from types import SimpleNamespace
from typing import Any

from llvmlite.binding import Linkage
from numba import types
from numba.core import event
from numba.core.caching import NullCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.extending import is_jitted

from mcges.compiled.disk_cache import DiskCache, reached_by
from mcges.progress import side_task

_compiled: set[Any] = set()


class Kernel(CPUDispatcher):
    """A function that both Python and other kernels can call."""

    def __init__(self, function: Any, targetoptions: dict[str, Any]) -> None:
        super().__init__(function, {}, targetoptions, _ProgramCompiler)

    def compile(self, signature: Any) -> Any:
        with global_compiler_lock:
            reached = reached_by(self)
            if isinstance(self._cache, NullCache):  # only now are all of its globals defined
                with suppress(RuntimeError):  # no folder at all can be written
                    self._cache: Any = DiskCache(self.py_func, reached)
            with announcing(self.py_func, reached):
                return super().compile(signature)

    @cached_property
    def _numba_type_(self) -> types.Dispatcher:
        """What another kernel sees in place of this one."""
        options = self.targetoptions | {"no_cpython_wrapper": True}
        self._callee = _Callee(self.py_func, {}, options, _CalleeCompiler)
        return types.Dispatcher(self._callee)


class _Callee(CPUDispatcher):
    def get_call_template(self, args: Any, kws: Any) -> Any:
        """A constant argument would otherwise get a compilation of its own."""
        return super().get_call_template(tuple(map(types.unliteral, args)), kws)


class _Program(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        """Once private, a callee can move into its caller, or lose its unused arguments."""
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr and function.name.startswith("_ZN"):
                function.linkage = Linkage.internal
        super()._optimize_final_module()


class _Part(JITCodeLibrary):
    """Is linked into programs, and never runs by itself."""

    codegen = SimpleNamespace(set_env=lambda name, environment: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0


class _ProgramCompiler(Compiler):
    library_class: type[JITCodeLibrary] = _Program

    def compile_extra(self, function: Any) -> Any:
        self.state.library = self.library_class(self.state.targetctx.codegen(), function.__name__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class _CalleeCompiler(_ProgramCompiler):
    library_class = _Part


@contextmanager
def announcing(function: Any, reached: list[Any]) -> Iterator[None]:
    """Numba raises no event for a kernel that it finds in the cache, so nothing is said then."""
    with event.install_listener("numba:compile", _Counter(function, reached)):
        yield


class _Counter(event.Listener):
    """A step is one of the kernel's functions. Making the machine code of them all is the last."""

    def __init__(self, function: Any, reached: list[Any]) -> None:
        kernels = filter(is_jitted, reached)
        self._left = {k.py_func for k in kernels if "inline" not in k.targetoptions} | {function}
        self._total = len(self._left)
        self._left -= _compiled - {function}
        self._task = f"Compiling {function.__name__.strip('_').replace('_', ' ')}"

    def on_start(self, compilation: event.Event) -> None:
        _say_why()
        side_task(self._task, self._total - len(self._left), self._total)

    def on_end(self, compilation: event.Event) -> None:
        function = compilation.data["dispatcher"].py_func
        _compiled.add(function)
        self._left.discard(function)
        side_task(self._task, self._total - len(self._left), self._total)


@cache
def _say_why() -> None:
    logging.getLogger("mcges").info("Compiling for this machine. Later runs will not need to.")
