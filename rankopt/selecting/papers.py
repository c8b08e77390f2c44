"""The files that go with a decision: its record, its report, and the applicants' pages."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from pathlib import Path

from rankopt.errors import InputError
from rankopt.findings import Selection
from rankopt.instances import Instance
from rankopt.instances.readers.inputs import refuse_to_overwrite
from rankopt.models import Ranking
from rankopt.output.formats import Output
from rankopt.replacing import replace_files
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.deadline import share

Panels = Mapping[Hashable, tuple[Instance | Ranking, Selection]]


@dataclass(frozen=True)
class Papers:
    record: Path | None
    report: Path | None
    feedback: Path | None
    hide_judges: bool

    @property
    def parts(self) -> int:
        """Into how many equal parts to divide a time limit, of which the decision gets one."""
        return 1 if self.report is None and self.feedback is None else 2

    def check(self, output: Path | None, *inputs: object) -> None:
        """Refuse, before any work, what could not be written."""
        paths = [path for path in (output, self.record, self.report, self.feedback) if path is not None]
        if len({path.resolve() for path in paths}) < len(paths):
            raise InputError("The result, the record, the report and the feedback need a name each.")
        for path in paths:
            refuse_to_overwrite(path, *inputs)
            if not path.parent.is_dir():
                raise InputError(f"{path} cannot be written: there is no folder {path.parent}.")
        if self.record is not None and self.record.suffix.lower() != ".json":
            raise InputError(f"{self.record}: The record needs a name that ends in .json.")
        if self.report is not None and self.report.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"{self.report}: The report needs a name that ends in .html.")
        if self.hide_judges and self.report is None:
            raise InputError("--hide-judges goes with --report. The other files name no judge.")
        # A page of an earlier decision, left among the new ones, could be sent by mistake.
        if (
            self.feedback is not None
            and self.feedback.exists()
            and (self.feedback.is_file() or any(self.feedback.iterdir()))
        ):
            raise InputError(f"{self.feedback}: The feedback needs a folder that is new or empty.")

    def check_source(self, source: Instance | Ranking) -> None:
        if isinstance(source, Ranking) and self.report is not None:
            raise InputError("A report needs the votes, and these items are ranked already.")

    def write(
        self,
        result: Output,
        by: str | None,
        panels: Panels,
        title: str,
        budget: TimeBudget,
        others: Mapping[Path, str | bytes],
    ) -> None:
        """No file is replaced until all are complete, these ``others`` among them."""
        files = dict(others)
        if self.record is not None:
            files[self.record] = result.content("json")
        if self.feedback is not None:
            from rankopt.selecting.feedback import pages

            files |= {self.feedback / name: page for name, page in pages(by, panels, title, budget).items()}
        if self.report is not None:
            files[self.report] = self._report(by, panels, title, budget)
        if self.feedback is not None:
            try:
                self.feedback.mkdir(exist_ok=True)
            except OSError as error:
                raise InputError(f"{self.feedback} cannot be made: {error.strerror}.") from None
        replace_files(files)

    def _report(self, by: str | None, panels: Panels, title: str, budget: TimeBudget) -> str:
        from rankopt.defence import reporting

        sections: dict[Hashable, Mapping[str, object]] = {}
        for panel, (source, selection) in panels.items():
            assert not isinstance(source, Ranking)
            limit, options = share(budget, len(panels) - len(sections)), selection.record["options"]["options"]
            method, top = selection.ranking.method, len(selection.selected) or None
            section = reporting.section(source, method, top, self.hide_judges, 0, limit, options, selection)
            sections[None if panel is None else f"{by}: {panel}"] = section
        return reporting.page(title, sections)
