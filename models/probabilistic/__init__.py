"""Distributions over rankings, and what they answer. The models that fit them are in ``rankopt.models``."""

import lazy_loader

# The public names are in __init__.pyi. Each loads on first use,
# so that one model does not pay for importing all.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
