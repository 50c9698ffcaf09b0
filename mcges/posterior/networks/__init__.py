"""The posterior over Bayesian networks."""

from mcges.datasets.benchmark_networks import load_network
from mcges.posterior.networks.comparison import compare_networks
from mcges.posterior.networks.posterior import NetworkPosterior
from mcges.posterior.networks.sampling import exact_arc_probabilities, sample_networks

__all__ = [
    "NetworkPosterior",
    "compare_networks",
    "exact_arc_probabilities",
    "load_network",
    "sample_networks",
]
