"""The ways to rank, and the Ranking that each returns."""

import lazy_loader

# The public names are in __init__.pyi. Each loads on first use,
# so that one method does not pay for importing all.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
