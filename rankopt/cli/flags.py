"""What the groups of flags share. In each group, a field's docstring is its line in ``--help``."""

import csv
from typing import Annotated, Any

from cyclopts import Parameter

#: A path or a database's URL. It stays text, since a Path would drop a slash of ://.
SourcePath = Annotated[str, Parameter(allow_leading_hyphen=True)]
Column = Annotated[str | None, Parameter(metavar="COLUMN")]
Range = Annotated[tuple[float, float] | None, Parameter(metavar="LOW HIGH")]


def given(flags: object) -> dict[str, Any]:
    """The flags that were typed. The rest are left to the library's defaults."""
    return {name: value for name, value in vars(flags).items() if value is not None and value is not False}


def comma_list(text: str) -> list[str]:
    """Labels parted by commas. One that holds a comma stands in double quotation marks."""
    return next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True))
