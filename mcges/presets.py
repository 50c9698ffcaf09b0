"""The methods, and the names by which configs and commands choose one."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any

from mcges.errors import InputError, suggest
from mcges.wording import counted


@dataclass(frozen=True)
class Learner:
    """A method. Its classes go by name, so that reading a model file imports only its model."""

    estimator: str
    """One of the public names of `mcges`, or the class's path under `mcges.`."""
    presets: dict[str, dict[str, Any]]
    """The parameters that each of its presets sets."""
    model: str = "model.network.Network"
    """The class of what it fits, under `mcges.`."""
    summary: str = ""
    """What it is, in words, for the reports."""


@dataclass(frozen=True)
class Preset:
    """A key of `LEARNERS`, with the parameters that a preset's name stands for."""

    learner: str
    params: dict[str, Any] = field(default_factory=dict)


_MC_GES = {
    f"{name}{suffix}": {"start": start, "max_parents": limit}
    for name, start in (("MG_NB", "naive_bayes"), ("MG", "empty"))
    for suffix, limit in (("^1", 1), ("^2", 2), ("", None))
}

# A key is stored in model files, pickles and configs, so it never changes.
LEARNERS = {
    "mcges": Learner(
        "MCGESClassifier",
        _MC_GES,
        summary="Greedy equivalence search (MC-GES) for the most accurate network",
    ),
    "hill_climb": Learner(
        "HillClimbKDB",
        {f"DB_HC^{k}": {"max_parents": k} for k in (1, 2)},
        summary="Hill climbing from naive Bayes, which keeps adding the arc that most improves "
        "accuracy",
    ),
    "chow_liu": Learner(
        "ChowLiuTAN",
        {"DB_CL^1": {}, "TAN": {}},
        summary="Tree-augmented naive Bayes: the features depend on the class, and form the "
        "likeliest tree (Chow and Liu)",
    ),
    "naive_bayes": Learner(
        "NaiveBayes",
        {"DB^0": {}, "NB": {}},
        summary="Naive Bayes: every feature depends on the class alone",
    ),
    "aode": Learner(
        "AODE",
        {"AODE": {}},
        "baselines.one_dependence.OneDependenceMixture",
        summary="The average of many networks, in each of which one feature is a parent of all "
        "the others (AODE)",
    ),
    "chow_liu_forest": Learner(
        "ChowLiuForest",
        {"TAN_BIC": {"penalty": "bic"}, "TAN_AIC": {"penalty": "aic"}},
        summary="Forest-augmented naive Bayes: Chow and Liu's tree, with only the arcs that are "
        "worth their parameters",
    ),
    "kdb": Learner(
        "KDB",
        {**{f"KDB^{k}": {"max_parents": k} for k in range(1, 6)}, "KDB": {"max_parents": 2}},
        summary="Sahami's k-dependence classifier: the features are ranked by what they tell of "
        "the class, and each takes its parents from those before it",
    ),
    "selective_kdb": Learner(
        "SelectiveKDB",
        {"SKDB": {}},
        summary="A k-dependence classifier whose numbers of features and of parents are chosen by "
        "leave-one-out error (selective KDB)",
    ),
    "fssj": Learner(
        "FSSJ",
        {"FSSJ": {}},
        summary="Pazzani's forward search, which adds a feature alone or joined to others while "
        "accuracy rises",
    ),
    "bsej": Learner(
        "BSEJ",
        {"BSEJ": {}},
        summary="Pazzani's backward search from naive Bayes, which drops or joins features while "
        "accuracy rises",
    ),
    "a2de": Learner(
        "A2DE",
        {"A2DE": {}},
        "baselines.a2de.TwoDependenceAverage",
        summary="The average of many networks, in each of which two features are parents of all "
        "the others (A2DE)",
    ),
    "hnb": Learner(
        "HNB",
        {"HNB": {}},
        "baselines.hnb.HiddenParents",
        summary="Hidden naive Bayes: each feature depends on the class, and on a weighted blend "
        "of the other features",
    ),
    "wanbia": Learner(
        "WANBIA",
        {"WANBIA": {}},
        "baselines.adjusted.AdjustedNaiveBayes",
        summary="Naive Bayes with a weight for each feature, fitted to predict the class (WANBIA)",
    ),
    "manb": Learner(
        "MANB",
        {"MANB": {}},
        "baselines.adjusted.AdjustedNaiveBayes",
        summary="The Bayesian average of naive Bayes over all subsets of the features (MANB)",
    ),
    "class_focused": Learner(
        "ClassFocusedClassifier",
        {"CDAG": {}},
        summary="A search from the empty graph among networks whose every arc bears on the class",
    ),
    "plus": Learner(
        "MCPlusClassifier",
        {"MG+": {}},
        summary="One network from a greedy equivalence search, with smoothed tables and a fitted "
        "weight for each",
    ),
    "ensemble": Learner(
        "MCEnsembleClassifier",
        {"MGE": {}},
        "mge.model.Ensemble",
        summary="A pool of many small networks of several kinds, weighted on held-out rows",
    ),
    "discriminative": Learner(
        "MCDiscriminativeClassifier",
        {"MGD": {}},
        "mgd.model.DiscriminativeNetwork",
        summary="One network whose tables are fitted together to predict the class, with a smooth "
        "effect for each feature and a few interactions. Its other arcs only describe how the "
        "features go together",
    ),
    "posterior_network": Learner(
        "PosteriorNetworkClassifier",
        {"BN_MCMC": {}},
        "posterior.networks.model.SampledNetworks",
        summary="The average of networks sampled from their posterior distribution",
    ),
    "bayesian_tree": Learner(
        "BayesianTreeClassifier",
        {"BCART": {}},
        "posterior.trees.model.TreeModel",
        summary="The average of decision trees sampled from their posterior distribution",
    ),
}
AUTO = "MGD"  # what `auto` stands for: the one preset that may change between releases
COMPARED = ("NB", "TAN", "AODE", "MG_NB", "MGE", "auto")  # by `mcges compare`, unless told others

PRESETS = {
    name: Preset(key, params)
    for key, learner in LEARNERS.items()
    for name, params in learner.presets.items()
}
PRESETS["auto"] = PRESETS[AUTO]


def find_preset(name: str) -> Preset:
    """The preset of exactly this name, or an error that offers the nearest."""
    if name not in PRESETS:
        raise InputError(f"Unknown method {name!r}. {suggest(name, PRESETS)}")
    return PRESETS[name]


def spelled_out(name: str) -> str:
    """A preset's name for a reader, which for `auto` also says what it stands for."""
    return f"{AUTO} (auto)" if name == "auto" else name


def find_learner(name: str) -> Learner:
    """The learner with this key, or an error that offers the nearest."""
    if name not in LEARNERS:
        raise InputError(f"Unknown learner {name!r}. {suggest(name, LEARNERS)}")
    return LEARNERS[name]


def describe_learner(name: str, params: Mapping[str, Any]) -> str:
    """A method in words, with the parameters that tell its presets apart."""
    learner = LEARNERS.get(name, Learner(name, {}))  # a stored run may name one that is gone
    varied = {key for preset in learner.presets.values() for key in preset if key in params}
    sentences = [learner.summary or learner.estimator]
    if "start" in varied:
        is_empty = params["start"] == "empty"
        start = "no arcs, so it also picks the features" if is_empty else "naive Bayes"
        sentences.append(f"It starts from {start}")
    if "max_parents" in varied:
        limit = params["max_parents"]
        others = "any number of others" if limit is None else f"at most {counted(limit, 'other')}"
        sentences.append(f"A feature may depend on {others}")
    if "penalty" in varied:
        sentences.append(f"The penalty is that of {str(params['penalty']).upper()}")
    return " ".join(f"{sentence}." for sentence in sentences)


def learner_class(name: str) -> type[Any]:
    """Import and return the estimator class of the learner with this key."""
    return resolve_name(f"mcges.{find_learner(name).estimator}")


def model_class(name: str) -> type[Any]:
    """Import and return the class of the models that this learner fits."""
    return resolve_name(f"mcges.{find_learner(name).model}")


def learner_of(estimator_class: type) -> str | None:
    """The learner that this class is, or else derives from."""
    names = {learner.estimator.split(".")[-1]: name for name, learner in LEARNERS.items()}
    ours = (base for base in estimator_class.__mro__ if base.__module__.startswith("mcges."))
    return next((names[base.__name__] for base in ours if base.__name__ in names), None)


def unpickled(learner: str) -> Any:
    """A blank estimator. Pickles name this function in place of a class, which may then move."""
    return object.__new__(learner_class(learner))


def build_preset(name: str, seed: int = 0, **params: Any) -> Any:
    """An unfitted estimator for a preset, with `params` laid over the preset's own."""
    preset = find_preset(name)
    estimator = learner_class(preset.learner)(**preset.params)
    if "random_state" in estimator.get_params():
        estimator.set_params(random_state=seed)
    return estimator.set_params(**params)
