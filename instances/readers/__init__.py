"""From a file to an instance, in two steps: a format gives a table of cells, and its shape gives the votes."""

from rankopt.instances.readers.options import ReadOptions
from rankopt.instances.readers.reading import read, read_by
from rankopt.instances.readers.sources import Source

__all__ = ["ReadOptions", "Source", "read", "read_by"]
