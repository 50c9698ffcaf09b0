"""All of Table 1, computed afresh, beside a plain compiled scorer."""

import tempfile
import time
from functools import partial

import numpy as np

from benchmarks.measuring import MCGES, least_cpu_seconds, measure_process, section
from mcges import HillClimbKDB, load_dataset
from mcges.compiled import kernel
from mcges.counts.smoothing import TIE_TOLERANCE, Smoothing
from mcges.datasets.catalogue import names
from mcges.ges.estimator import inner_folds
from mcges.ges.held_out_tables import Sample
from mcges.ges.local_scoring import SCORE_TOLERANCE, HeldOutJoint, add_term
from mcges.ges.operators import Candidates
from mcges.ges.search import GreedySearch
from mcges.ges.ties import Choice, choose
from mcges.presets import build_preset
from mcges.tables.encoding.training import TrainingData, prepare

STATED_PLAIN_SECONDS = 190
SEARCHES = ("MG_NB^1", "MG_NB^2", "MG_NB", "MG^1", "MG^2", "MG", "DB_HC^1", "DB_HC^2")


def run() -> str:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        measure_process(*MCGES, "run", "smoke", cwd=folder)  # compiles, if nothing has yet
        for jobs in ("1", "2"):
            command = (*MCGES, "run", "table1", "--fresh", "--no-report", "--jobs", jobs)
            runs = [measure_process(*command, cwd=folder) for _ in range(3)]
            usage = sorted(runs, key=lambda one: one.cpu_seconds)[1]
            figures = (usage.seconds, usage.cpu_seconds, STATED_PLAIN_SECONDS / usage.cpu_seconds)
            rows.append([jobs, *(f"{x:.1f}" for x in figures), f"{usage.peak_megabytes:.0f}"])
    plain, ours = _time_searches()
    return section(
        "Table 1",
        "`mcges run table1 --fresh --no-report`, the whole process, start-up included; the median "
        f"of three. The baseline of {STATED_PLAIN_SECONDS} CPU seconds for a plain compiled scorer "
        "is a stated one.",
        ["jobs", "seconds", "CPU seconds", "times less CPU than stated baseline", "peak MB"],
        rows,
    ) + (
        "In this run, a plain compiled scorer that recounts each candidate's family and reads "
        f"all rows took {plain:.1f} CPU seconds for the eight searches on each whole set. Ours "
        f"took {ours:.2f}, which is **{plain / ours:.0f} times** less, and chose the same graph "
        "every time."
    )


def _time_searches() -> tuple[float, float]:
    plain = ours = 0.0
    for table in map(load_dataset, names()):
        data = prepare(table.features, table.labels)
        for classifier in map(build_preset, SEARCHES):
            ours += least_cpu_seconds(partial(classifier._fit_encoded, data), 2)
            space, start = classifier.space_and_start(data.names)
            scorer = PlainScorer(data)
            scorer.best(Candidates(np.empty(0, int), start[:0], start[:0]))  # loads the kernels
            began = time.process_time()
            search = GreedySearch(space, scorer, start)
            for inserting in (True,) if type(classifier) is HillClimbKDB else (True, False):
                search.run_phase(inserting, classifier.patience)
            plain += time.process_time() - began
            if (search.dag != classifier.model_.dag).any():
                raise RuntimeError(f"The two scorers chose different graphs on {table.name}.")
    return plain, ours


class PlainScorer:
    """Swaps one column for each candidate, with no cache and no bound."""

    tolerance, perfect = SCORE_TOLERANCE, 1.0

    def __init__(self, data: TrainingData) -> None:
        self._joint = HeldOutJoint(data, inner_folds(10, data, 0), Smoothing())
        self.adopt(self._joint.dag)

    def adopt(self, dag: np.ndarray) -> float:
        self._joint.change_to(dag)
        self._score = _accuracy(self._joint.log_joint, self._joint.sample.y)
        return self._score

    def best(self, candidates: Candidates) -> Choice | None:
        scores = _score_all(self._joint.sample, self._joint.log_joint, *candidates)
        return choose(candidates, scores, self._score, self.tolerance)


@kernel
def _score_all(
    sample: Sample,
    log_joint: np.ndarray,
    children: np.ndarray,
    parents: np.ndarray,
    toggles: np.ndarray,
) -> np.ndarray:
    scores = np.zeros(toggles.shape)
    for f, child in enumerate(children):
        family, without = parents[f].copy(), log_joint.copy()
        add_term(sample, child, family, -1.0, without)
        for x in np.flatnonzero(toggles[f]):
            family[x], edited = not family[x], without.copy()
            add_term(sample, child, family, 1.0, edited)
            family[x], scores[f, x] = not family[x], _accuracy(edited, sample.y)
    return scores


@kernel
def _accuracy(log_joint: np.ndarray, y: np.ndarray) -> float:
    right = 0
    for row in range(len(y)):
        best = 0
        for c in range(1, log_joint.shape[1]):
            if log_joint[row, c] > log_joint[row, best] + TIE_TOLERANCE:
                best = c
        right += best == y[row]
    return right / len(y)
