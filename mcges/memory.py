"""Knowing an error that comes of too little memory, in whichever words a library has for it."""

import errno
import math
import re
import sys

from mcges.errors import McgesError

ADVICE = "There is too little memory. Allow more, or use fewer rows, columns or jobs."
LEAST_TO_LEARN = 480 * 2**20  # bytes of address space; the libraries' code alone takes more
# A thread's stack and a library's code need memory too, and neither fails with a MemoryError.
_SIGNS = re.compile(
    r"can't start new thread|failed to launch worker thread|failed to map segment"
    r"|cannot map zero-fill pages|cannot allocate memory|can't allocate|bad_alloc"
    r"|MemoryError|out of memory|paging file is too small",
    re.IGNORECASE,
)


def is_out_of_memory(error: BaseException | None) -> bool:
    """Whether that is the cause of an error, even of one that blames a file for it."""
    seen = set()
    while error is not None and id(error) not in seen:
        if isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM:
            return True
        if isinstance(error, SystemError) and _limit() < math.inf:
            return True  # compiled code that had no room even for its MemoryError
        if not isinstance(error, McgesError) and tells_of_memory(str(error)):
            return True
        seen.add(id(error))
        error = error.__cause__ or error.__context__
    return False


def tells_of_memory(message: str) -> bool:
    """Whether a library's message says that memory ran out."""
    return _SIGNS.search(message) is not None


def require_room_to_learn() -> None:
    """Stop before SciPy is imported, as its BLAS retries for ever if it cannot get its buffer."""
    if _limit() < LEAST_TO_LEARN:
        raise MemoryError


def _limit() -> float:
    """What `ulimit -v` allows this process."""
    if sys.platform == "win32":
        return math.inf
    import resource

    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    return math.inf if limit == resource.RLIM_INFINITY else limit
