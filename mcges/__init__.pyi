# The one list of public names. Editors and mypy read it, and `__init__.py` imports from it.

from .api.editing import edit as edit
from .api.editing import recalibrate as recalibrate
from .api.evaluation import evaluate as evaluate
from .api.experiments import cross_validate as cross_validate
from .api.experiments import preview_experiment as preview_experiment
from .api.experiments import rebuild_report as rebuild_report
from .api.experiments import run_experiment as run_experiment
from .api.inspection import explain as explain
from .api.inspection import export as export
from .api.prediction import contributions as contributions
from .api.prediction import predictions as predictions
from .api.querying import query as query
from .api.querying import query_next as query_next
from .api.querying import query_spread as query_spread
from .api.sampling import run_network_sampler as run_network_sampler
from .api.sampling import run_study as run_study
from .api.sampling import run_tree_sampler as run_tree_sampler
from .api.sampling import save_comparison as save_comparison
from .baselines.a2de import A2DE as A2DE
from .baselines.aode import AODE as AODE
from .baselines.class_focused import ClassFocusedClassifier as ClassFocusedClassifier
from .baselines.forest import ChowLiuForest as ChowLiuForest
from .baselines.hill_climbing import HillClimbKDB as HillClimbKDB
from .baselines.hnb import HNB as HNB
from .baselines.kdb import KDB as KDB
from .baselines.manb import MANB as MANB
from .baselines.naive_bayes import NaiveBayes as NaiveBayes
from .baselines.pazzani import BSEJ as BSEJ
from .baselines.pazzani import FSSJ as FSSJ
from .baselines.selective_kdb import SelectiveKDB as SelectiveKDB
from .baselines.tan import ChowLiuTAN as ChowLiuTAN
from .baselines.wanbia import WANBIA as WANBIA
from .counts.smoothing import Smoothing as Smoothing
from .datasets.loading import load_dataset as load_dataset
from .errors import InputError as InputError
from .errors import McgesError as McgesError
from .errors import McgesWarning as McgesWarning
from .errors import Option as Option
from .experiment.results.run_results import RunResults as RunResults
from .explanations.explanation import Explanation as Explanation
from .ges.estimator import MCGESClassifier as MCGESClassifier
from .mgd.estimator import (
    MCDiscriminativeClassifier as MCDiscriminativeClassifier,
)
from .mge.estimator import MCEnsembleClassifier as MCEnsembleClassifier
from .model.base import GraphModel as GraphModel
from .model.base import Model as Model
from .model.counting import fit_network as fit_network
from .model.estimator import BaseClassifier as BaseClassifier
from .model.estimator import load_model as load_model
from .model.network import NetworkAverage as NetworkAverage
from .model.schema import Schema as Schema
from .parameters import number as number
from .parameters import one_of as one_of
from .parameters import whole as whole
from .plus.estimator import MCPlusClassifier as MCPlusClassifier
from .posterior.networks import compare_networks as compare_networks
from .posterior.networks import exact_arc_probabilities as exact_arc_probabilities
from .posterior.networks import load_network as load_network
from .posterior.networks import sample_networks as sample_networks
from .posterior.networks.estimator import PosteriorNetworkClassifier as PosteriorNetworkClassifier
from .posterior.networks.posterior import NetworkPosterior as NetworkPosterior
from .posterior.programs.sampling import Posterior as Posterior
from .posterior.programs.sampling import sample_posterior as sample_posterior
from .posterior.programs.sampling import sample_prior as sample_prior
from .posterior.programs.trace import Trace as Trace
from .posterior.trees.estimator import BayesianTreeClassifier as BayesianTreeClassifier
from .posterior.trees.estimator import BayesianTreeRegressor as BayesianTreeRegressor
from .report.signoff.evaluation import ModelEvaluation as ModelEvaluation
from .tables.categories import with_categories as with_categories
from .tables.encoding.discretizer import MDLDiscretizer as MDLDiscretizer
from .tables.encoding.training import TrainingData as TrainingData
from .tables.labelled import LabelledTable as LabelledTable
from .tables.loading import load_table as load_table

__version__: str
