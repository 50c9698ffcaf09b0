"""How MG+ cuts numbers: finely where the class changes smoothly, and sharply where it jumps."""

from dataclasses import replace

import numpy as np

from mcges.beyond.left_out import Rows, loss_with, prior_scores, rows_of
from mcges.beyond.plus.search import BackfittingSettings
from mcges.beyond.plus.smoothed_tables import family_table, smoother_for, tempered_column
from mcges.tables.encoding.fine_bins import with_fine_bins
from mcges.tables.encoding.training import TrainingData


def choose_bins(sharp: TrainingData, settings: BackfittingSettings) -> tuple[TrainingData, Rows]:
    """A number keeps the Fayyad-Irani cuts in `sharp`, unblurred, if they predict much better.

    They are judged by the number alone, and would lose what it tells jointly with others.
    """
    sharp_rows = rows_of(sharp)
    n_rows = float(sharp_rows.weights.sum())
    fine = with_fine_bins(sharp, settings.n_bins(n_rows))
    cut = [node for node, column in enumerate(sharp.columns) if column.cuts]
    if not cut:
        return fine, rows_of(fine) if sharp_rows.n_ordered.any() else sharp_rows
    sharp_losses = _losses(sharp_rows, cut, replace(settings, blur=0.0))
    sharp_losses += np.log(n_rows) * (sharp_rows.n_ordered[cut] - 1)  # the cuts saw the labels
    kept = np.array(cut)[sharp_losses < settings.jump * _losses(rows_of(fine), cut, settings)]
    columns = [(sharp if node in kept else fine).columns[node] for node in range(fine.class_node)]
    fine.node_codes[kept] = sharp.node_codes[kept]
    chosen = replace(fine, columns=tuple(columns))
    rows = rows_of(chosen)
    rows.n_ordered[kept] = 0
    return chosen, rows


def _losses(rows: Rows, nodes: list[int], settings: BackfittingSettings) -> np.ndarray:
    smoother = smoother_for(rows, settings.blur, settings.back_off)
    prior = prior_scores(rows)
    tables = (family_table(rows, node, (len(rows.sizes),), smoother) for node in nodes)
    columns = (tempered_column(rows, table, 1.0)[0] for table in tables)
    posterior = np.empty_like(prior)
    return np.array([loss_with(prior, c, 1.0, rows.y, rows.weights, posterior) for c in columns])
