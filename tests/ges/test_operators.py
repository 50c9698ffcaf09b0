import math

import numpy as np
import pytest

from mcges.errors import InputError
from mcges.ges.operators import class_families
from mcges.graph.equivalence import complete
from tests import slow

SPACE = slow.whole_space(5)


def reached(cpdag, candidates):
    found = set()
    for f, x in np.argwhere(candidates.toggles):
        y, family = candidates.children[f], candidates.parents[f]
        after = SPACE.apply(cpdag, x, y, family)
        found.add((x, y, family.tobytes(), after.tobytes()))
    assert len(found) == candidates.toggles.sum()
    return found


def by_brute_force(members, adding, max_parents=math.inf):
    return {
        (x, y, member[:, y].tobytes(), complete(edited).tobytes())
        for member in members
        for x, y, edited in slow.edits(member, adding, max_parents)
    }


@pytest.mark.variants
@pytest.mark.parametrize("max_parents", [1, 2, 4])
def test_inserts_reach_exactly_the_neighbours_of_every_class(max_parents):
    space = slow.whole_space(5, max_parents)
    for members in slow.mc_classes(4).values():
        cpdag = complete(members[0])
        assert reached(cpdag, space.operators(cpdag, True)) == by_brute_force(
            members, True, max_parents
        )


def test_deletes_reach_exactly_the_neighbours_of_every_class():
    for members in slow.mc_classes(4).values():
        cpdag = complete(members[0])
        assert reached(cpdag, SPACE.operators(cpdag, False)) == by_brute_force(members, False)


def test_a_hub_with_many_neighbours_has_few_families():
    star = np.zeros((101, 101), bool)
    star[100, :100] = star[0, 1:100] = True
    children, _ = class_families(complete(star))
    assert np.count_nonzero(children == 0) == 100  # of 2**99 subsets


def test_a_class_with_too_many_families_is_refused():
    clique = np.tril(np.ones((41, 41), bool), -1)
    with pytest.raises(InputError, match="Lower max_parents or patience"):
        class_families(complete(clique))
