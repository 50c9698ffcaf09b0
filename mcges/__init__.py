"""Learn, explain and compare Bayesian network classifiers."""

import lazy_loader

from mcges import moved

__version__ = "0.3.0"

# The public names are listed in __init__.pyi, and each is imported on first use: scikit-learn
# takes a second to load, which `mcges --help` must not pay.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

moved.redirect_pickles()
