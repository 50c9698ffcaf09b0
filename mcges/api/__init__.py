"""What each command does, callable from Python."""

from mcges.api.experiments import cross_validate, preview_experiment, rebuild_report, run_experiment
from mcges.experiment.results.run_results import RunResults

__all__ = ["RunResults", "cross_validate", "preview_experiment", "rebuild_report", "run_experiment"]
