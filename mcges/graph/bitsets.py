"""Graphs as rows of bits: `parents[v]` holds bit u for each arc u -> v, in 64-bit words."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from mcges.compiled import kernel

ONE = np.uint64(1)

# For the sampler's inner kernels. They allocate nothing, and counting references to their
# arguments, atomically and from several threads, would cost more than the work itself;
# so would passing tuples of arrays to a real call.
lean_kernel = kernel(_nrt=False, forceinline=True, no_cfunc_wrapper=True)


def n_words(n_nodes: int) -> int:
    """How many 64-bit words a set of so many nodes takes."""
    return (n_nodes + 63) // 64


def pack(members: np.ndarray) -> np.ndarray:
    """Booleans along the last axis, as words."""
    padded = np.zeros((*members.shape[:-1], 64 * n_words(members.shape[-1])), bool)
    padded[..., : members.shape[-1]] = members
    return np.packbits(padded, axis=-1, bitorder="little").view("<u8")


def unpack(words: np.ndarray, n_nodes: int) -> np.ndarray:
    """The inverse of `pack`: words along the last axis, as `n_nodes` Booleans."""
    as_bytes = np.ascontiguousarray(words, "<u8").view(np.uint8)
    return np.unpackbits(as_bytes, axis=-1, count=n_nodes, bitorder="little").astype(bool)


@lean_kernel
def holds(words: np.ndarray, node: int) -> bool:
    """Whether the node is in the set."""
    return (words[node >> 6] >> np.uint64(node & 63)) & ONE != 0


@lean_kernel
def flip(words: np.ndarray, node: int) -> None:
    """Add the node to the set or take it out, in place."""
    words[node >> 6] ^= ONE << np.uint64(node & 63)


@lean_kernel
def lowest(bits: int, word: int) -> int:
    """The first node among `bits`, which come from the given word of a set."""
    return 64 * word + np.int64(trailing_zeros(bits))  # type: ignore[return-value]


@lean_kernel
def spread(links: np.ndarray, reached: np.ndarray, barred: np.ndarray, done: np.ndarray) -> None:
    """Add to `reached` all that `links` lead to from it, entering no `barred` node."""
    done[:] = 0
    word = 0
    while word < len(reached):
        waiting = reached[word] & ~done[word]
        if waiting == 0:
            word += 1
            continue
        node = lowest(waiting, word)
        flip(done, node)
        for w in range(len(reached)):
            reached[w] |= links[node, w] & ~barred[w]
        word = 0
