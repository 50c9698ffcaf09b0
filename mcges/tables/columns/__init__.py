"""From cells to typed columns."""

from functools import partial

from mcges import moved

__getattr__ = partial(moved.find, __name__)  # old pickles look for `Column` here
