"""The one way to declare a Numba kernel: free of the GIL, quick to compile, and cached on disk.

- `dispatch.py` compiles a kernel for Python, or as a part of the kernel that calls it, and
  tells the user how far a compilation has come.
- `disk_cache.py` decides when a stored kernel is still good.
"""

from collections.abc import Callable
from typing import Any

import numba

from mcges.compiled.dispatch import Kernel


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile `function` on its first call; `options` are those of `numba.njit`.

    One that allocates no array is smaller and faster with `_nrt=False`, which counts no references.
    """
    if function is None:
        return lambda later: kernel(later, **options)
    if numba.config.DISABLE_JIT:
        return function
    # Left unset, the last three would be inherited from whichever caller compiles first.
    defaults = {"nopython": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    defaults |= {"_nrt": True, "fastmath": False, "forceinline": False}
    return Kernel(function, targetoptions=defaults | options)
