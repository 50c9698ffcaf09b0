"""What each command does, callable from Python."""

import lazy_loader

# The names are listed in __init__.pyi. Predicting must not wait for what experiments import.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
