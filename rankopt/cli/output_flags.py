"""The flags that say where a result goes, and in what format."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Group, Parameter

from rankopt.cli.terminal import say_note, show
from rankopt.errors import InputError
from rankopt.instances.readers.inputs import refuse_to_overwrite
from rankopt.models import Ranking
from rankopt.models.options import whole_number
from rankopt.output.files import format_of, replace_file
from rankopt.output.formats import Format, Output
from rankopt.output.rankings import tie_notes


@Parameter(name="*", group=Group("Output", sort_key=0))
@dataclass(frozen=True, kw_only=True)
class OutputFlags:
    top: Annotated[int | None, Parameter(metavar="K")] = None
    """The cut line lies below the first K items. A table of ranks ends near it; CSV and JSON keep every item."""
    format: Format | None = None
    """By default a table, or what the output file's extension says."""
    output: Annotated[Path | None, Parameter(alias="-o")] = None
    """Write the result to this file."""

    def checked_format(self, *inputs: object) -> Format:
        """The format to write. Call it first, so that a slip in these flags does not cost a long solve."""
        if self.top is not None:
            whole_number(self.top, "--top", least=1)
        if self.output is None and self.format == "xlsx":
            raise InputError("A workbook needs a file. Give -o FILE.xlsx.")
        if self.output is None:
            return self.format or "table"
        refuse_to_overwrite(self.output, *inputs)
        try:
            if not self.output.parent.is_dir():
                raise InputError(f"{self.output} cannot be written: there is no folder {self.output.parent}.")
        except OSError as error:
            raise InputError(f"{self.output} cannot be written: {error.strerror}.") from None
        return format_of(self.output, self.format)

    def tie_notes(self, ranking: Ranking) -> list[str]:
        """A note on the items that are tied across the line, if any are."""
        return [] if self.top is None else tie_notes(ranking, self.top)

    def deliver(self, result: Output, format: Format) -> None:
        """Send the notes and the result where they belong. Notes go first, so that a closed pipe cannot lose them."""
        for note in result.notes:
            say_note(note)
        content = result.content(format)
        if self.output is not None:
            replace_file(self.output, content)
        elif isinstance(content, str):
            show(content)


OUTPUT = OutputFlags()
