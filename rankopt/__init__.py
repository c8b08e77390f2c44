"""Group ranking by stated optimization models, with answers that are checked."""

import lazy_loader

# The public names are in __init__.pyi. Each loads on first use,
# so that the command line is running, and can answer Ctrl-C, before pandas is imported.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
