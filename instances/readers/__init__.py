"""From a file to an instance, in two steps: bytes become a table of cells, and the table becomes votes."""

from rankopt.instances.readers.layouts import Layout
from rankopt.instances.readers.reading import Source, read

__all__ = ["Layout", "Source", "read"]
