"""The files that `mcges sample network` writes."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from mcges.model.drawing.figures import save_figure
from mcges.model.drawing.network import Arc
from mcges.posterior.mcmc.chains import Draw
from mcges.posterior.mcmc.run_files import DIAGNOSTICS_FILE, marked, write_run_files
from mcges.posterior.networks.arc_files import ARCS_FILE
from mcges.posterior.networks.dags import named_arcs
from mcges.posterior.networks.pictures import consensus, draw_consensus
from mcges.posterior.networks.posterior import NetworkPosterior, arc_table
from mcges.tables.files.writing import write_csv

TABLES = (ARCS_FILE, "arcs_by_chain.csv", "map.csv", "highest_likelihood.csv", DIAGNOSTICS_FILE)


def write_results(
    out: Path,
    posterior: NetworkPosterior,
    arcs: pd.DataFrame,
    threshold: float,
    about: Mapping[str, Any],
) -> None:
    """`arcs` is the posterior's own table, or the exact one. `about` goes into sample.json."""
    run, nodes = posterior.run, posterior.nodes
    best = {"map": posterior.map_draw, "highest_likelihood": posterior.highest_likelihood_draw}
    record = {
        "model": "network",
        **about,
        "temperatures": posterior.temperatures,
        "threshold": threshold,
        "warning": posterior.warning,
        "largest_difference_between_chains": posterior.spread,
        "probability_left_out_at_most": posterior.left_out,
        **{name: _described(draw) for name, draw in best.items()},
        "variables": {column.name: column.state_names for column in posterior.columns},
    }
    write_run_files(out, run, "arcs", posterior.diagnostics, record)
    write_csv(out / ARCS_FILE, arcs.round(12))
    chains = {f"chain_{at}": matrix for at, matrix in enumerate(posterior.by_chain, 1)}
    write_csv(out / "arcs_by_chain.csv", arc_table(nodes, posterior.matrix, **chains).round(12))
    for name, draw in best.items():
        table = pd.DataFrame(named_arcs(draw.model, nodes), columns=["parent", "child"])
        write_csv(out / f"{name}.csv", table)
    pictures = {
        "consensus": (f"Arcs with probability {threshold:g} or more", consensus(arcs, threshold)),
        "map": ("MAP network", [Arc(*arc) for arc in named_arcs(best["map"].model, nodes)]),
    }
    for name, (title, drawn) in pictures.items():
        save_figure(draw_consensus(nodes, drawn, marked(title, run)), out / f"{name}.png")


def _described(draw: Draw) -> dict[str, float]:
    return {"log_likelihood": draw.log_likelihood, "log_prior": draw.log_prior, "arcs": draw.size}
