from collections import defaultdict

import numpy as np
import pytest

from mcges.ges.operators import class_of
from mcges.graph.constraints import is_acyclic
from mcges.graph.equivalence import complete, extend
from tests import slow


@pytest.mark.parametrize(
    ("n_features", "n_dags", "n_classes"), [(1, 2, 2), (2, 8, 7), (3, 74, 54), (4, 1664, 1050)]
)
def test_completion_tells_the_classes_of_mc_dags_apart(n_features, n_dags, n_classes):
    dags = [dag for members in slow.mc_classes(n_features).values() for dag in members]
    assert len(dags) == n_dags
    assert len({complete(dag).tobytes() for dag in dags}) == n_classes


def test_a_cpdag_is_the_union_of_its_members():
    classes = defaultdict(list)
    for graph in slow.all_graphs(4):
        assert is_acyclic(graph) == slow.acyclic(graph)
        if slow.acyclic(graph):
            classes[slow.signature(graph)].append(graph)
    assert len(classes) == 185
    for signature, members in classes.items():
        union = np.any(members, axis=0)
        assert all((complete(member) == union).all() for member in members)
        assert slow.signature(extend(union)) == signature
        assert slow.acyclic(extend(union))


def test_extension_gives_a_member_mc_dag_past_64_features():
    rng = np.random.default_rng(0)
    for density in (0.01, 0.03, 0.3):
        dag = slow.random_mc_dag(rng, 90, density)
        member = extend(complete(dag))
        assert slow.in_space(member)
        assert slow.signature(member) == slow.signature(dag)


def test_a_one_way_arc_stays_directed_and_the_rest_stay_free():
    dag = np.zeros((5, 5), bool)
    dag[4, :4] = dag[1, 0] = dag[3, 2] = True
    one_way = np.zeros_like(dag)
    one_way[1, 0] = True
    narrowed = class_of(dag, one_way)
    assert narrowed[1, 0] and not narrowed[0, 1]
    assert narrowed[3, 2] and narrowed[2, 3]
