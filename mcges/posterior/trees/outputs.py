"""The files that `mcges sample tree` writes."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mcges.files import write_file
from mcges.model.drawing.figures import save_figure
from mcges.posterior.mcmc.run_files import marked, write_run_files
from mcges.posterior.trees.sampling import TreePosterior
from mcges.posterior.trees.views import tree_figure, tree_text
from mcges.tables.files.writing import write_csv


def write_tree_files(
    out: Path, posterior: TreePosterior, target: str, about: Mapping[str, Any]
) -> None:
    run, forest = posterior.run, posterior.forest
    write_run_files(out, run, "leaves", posterior.diagnoses, about)
    write_csv(out / "features.csv", forest.feature_probabilities)
    for name, tree, which in (
        ("map", forest.map_tree, "most probable (MAP)"),
        ("highest-likelihood", forest.likeliest_tree, "highest-likelihood"),
    ):
        title = marked(f"The {which} tree for {target}", run)
        write_file(out / f"{name}.txt", f"{title}\n\n{tree_text(forest, tree)}\n")
        figure = tree_figure(forest, tree, title)
        for suffix in ("svg", "png"):
            save_figure(figure, out / f"{name}.{suffix}")
