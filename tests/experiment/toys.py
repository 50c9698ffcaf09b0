"""Classifiers that misbehave on request. Other processes import this module too."""

import os
import time
import uuid
import warnings
from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.naive_bayes import GaussianNB
from threadpoolctl import threadpool_info

from mcges import NaiveBayes
from mcges.errors import McgesWarning


class Moody(ClassifierMixin, BaseEstimator):
    """Gaussian naive Bayes for three fits; then it obeys the files in `folder`."""

    def __init__(self, folder=""):
        self.folder = folder

    def fit(self, X, y):
        folder = Path(self.folder)
        (folder / f"fit-{uuid.uuid4().hex}").touch()
        if len(list(folder.glob("fit-*"))) > 3:
            _obey(folder)
        self.inner_ = GaussianNB().fit(X, y)
        return self

    def predict(self, X):
        return self.inner_.predict(X)


def _obey(folder):
    if (folder / "fail").exists():
        raise RuntimeError("out of sorts")
    if (folder / "warn").exists():
        warnings.warn("a little unwell", UserWarning, stacklevel=1)
    if (folder / "crash").exists():
        (folder / "crash").unlink()
        os._exit(1)
    while (folder / "stall").exists():
        (folder / f"stalled-{os.getpid()}").touch()
        time.sleep(0.02)


class Spy(ClassifierMixin, BaseEstimator):
    """Notes what it is given, and answers `label` with the probability `certainty`."""

    seen = None

    def __init__(self, label=0, certainty=1.0, n_jobs=None, random_state=None):
        self.label = label
        self.certainty = certainty
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X, y):
        self.X_, self.classes_ = X, np.unique(y)
        self.pool_sizes_ = {pool["num_threads"] for pool in threadpool_info()}
        if Spy.seen is not None:
            Spy.seen.append(self)
        return self

    def predict(self, X):
        self.tested_ = X
        return np.full(len(X), self.label)

    def predict_proba(self, X):
        return np.tile((self.classes_ == self.label) * self.certainty, (len(X), 1))


class WeighedSpy(Spy):
    def fit(self, X, y, sample_weight=None):
        return super().fit(X, y)


class Doubter(NaiveBayes):
    """One of ours, which warns if it has much smoothing."""

    def _learn(self, data, progress):
        if self.alpha > 100:
            warnings.warn("The chains <b>disagree</b>.", McgesWarning, stacklevel=1)
        return super()._learn(data, progress)
