from itertools import combinations, pairwise
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.transforms import Bbox

from mcges.drawing.arcs import Arc
from mcges.drawing.figures import drawing, save_figure, svg_text
from mcges.drawing.layout import crossings, lay_out, layered
from mcges.drawing.network import MAX_NODES, draw_network
from mcges.errors import InputError, McgesWarning

ODD_NAMES = ["$5 to $10", "<b>&amp;</b>", '\\frac{" d="1.23456}', "tab\there\0", "年齢", "größe"]


def random_arcs(rng, n_nodes, n_arcs):
    """With cycles, opposed pairs and lone nodes."""
    return sorted({tuple(rng.choice(n_nodes, 2, replace=False).tolist()) for _ in range(n_arcs)})


def box(centre, size):
    return Bbox([centre - size / 2, centre + size / 2])


def texts_of(figure):
    root = ElementTree.fromstring(svg_text(figure))
    return [element.text for element in root.iter("{http://www.w3.org/2000/svg}text")]


@pytest.mark.parametrize("seed", range(8))
def test_nothing_overlaps_and_arcs_join_their_own_nodes_only(seed):
    rng = np.random.default_rng(seed)
    arcs = random_arcs(rng, 20, 4 * seed + 2)
    sizes = rng.uniform(15, 80, (20, 2))
    labels = np.full((len(arcs), 2), 12.0 * (seed % 2))
    layout = lay_out(sizes, arcs, labels)
    nodes = [box(centre, size) for centre, size in zip(layout.centres, sizes, strict=True)]
    tags = [box(route.label_at, labels[0]) for route in layout.routes if seed % 2]
    assert not any(a.overlaps(b) for a, b in combinations(nodes + tags, 2))
    for (parent, child), route in zip(arcs, layout.routes, strict=True):
        points = route.stretches.reshape(-1, 2)
        assert nodes[parent].padded(1e-6).contains(*points[0])
        assert nodes[child].padded(1e-6).contains(*points[-1])
        # Each piece of an arc stays within the box that its two ends span.
        for ends in pairwise(points):
            piece = Bbox([np.min(ends, axis=0), np.max(ends, axis=0)])
            assert not any(piece.overlaps(node.padded(-1e-6)) for node in nodes)


@pytest.mark.parametrize("towards_root", [False, True])
def test_a_tree_has_no_crossing(towards_root):
    rng = np.random.default_rng(0)
    arcs = [(int(rng.integers(child)), child) for child in range(1, 57)]
    layers = layered(57, [arc[::-1] for arc in arcs] if towards_root else arcs)
    assert crossings(layers.rows, layers.below) == 0


def test_crossings_are_those_of_all_pairs_of_links():
    layers = layered(7, list(combinations(range(7), 2)))
    expected = 0
    for row, following in pairwise(layers.rows):
        links = [(row.index(v), following.index(w)) for v in row for w in layers.below[v]]
        expected += sum((a - c) * (b - d) < 0 for (a, b), (c, d) in combinations(links, 2))
    assert crossings(layers.rows, layers.below) == expected > 0


@pytest.mark.parametrize("n_features", [5, 57])
def test_every_text_is_drawn_on_the_page_and_clear_of_the_others(n_features):
    names = [f"WIDE_column name {i} " * (1 + i % 7) for i in range(n_features)]
    pairs = random_arcs(np.random.default_rng(0), n_features, n_features)
    arcs = [Arc(names[a], names[b], 0.5, "0.50") for a, b in pairs]
    arcs += [Arc("class", name) for name in names]
    figure = draw_network([*names, "class"], arcs, "class", title="Title " * 30, note="Note " * 90)
    with drawing():
        renderer = FigureCanvasAgg(figure).get_renderer()
        extents = [text.get_window_extent(renderer) for text in figure.axes[0].texts]
    assert len(extents) == n_features + 1 + len(pairs) + 2
    assert not any(a.overlaps(b) for a, b in combinations(extents, 2))
    assert all(figure.bbox.count_contains(extent.corners()) == 4 for extent in extents)


def test_many_class_arcs_become_a_tint_and_keep_their_labels():
    names = [f"x{i}" for i in range(20)]
    arcs = [Arc("y", name, 0.9, "90%") for name in names]
    texts = texts_of(draw_network(["y", *names], arcs, "y"))
    assert texts.count("90%") == 20
    assert "has an arc from “y”" in " ".join(texts)


def test_names_stay_text_in_an_svg_that_is_the_same_each_time():
    def draw():
        return draw_network(ODD_NAMES, [Arc(*pair) for pair in pairwise(ODD_NAMES)])

    assert svg_text(draw()) == svg_text(draw())
    shown = "".join(texts_of(draw())).replace(" ", "")
    assert shown == "".join(ODD_NAMES).translate(dict.fromkeys(map(ord, " \t\0")))


def test_a_png_warns_of_characters_that_its_font_lacks(tmp_path):
    with pytest.warns(McgesWarning, match="SVG"):
        save_figure(draw_network(["年齢"], []), tmp_path / "net.PNG")
    assert (tmp_path / "net.PNG").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(("n_nodes", "fault"), [(MAX_NODES + 1, "at most"), (300, "long arcs")])
def test_too_large_a_network_is_refused(n_nodes, fault):
    names = [str(node) for node in range(n_nodes)]
    arcs = [Arc(*pair) for pair in pairwise(names)] + [Arc("0", name) for name in names[2:]]
    with pytest.raises(InputError, match=fault):
        draw_network(names, arcs)
