"""Hold the tables in a document to their records."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

from harness.assess.report import Report
from harness.core.errors import HarnessError, Unavailable, display_path
from harness.core.frozen import frozen
from harness.core.workspace import Workspace
from harness.experiment.config.load import find_config
from harness.experiment.decision import Mode
from harness.experiment.evaluation import run_request
from harness.experiment.records.changes import changes
from harness.experiment.records.record import Record
from harness.report.blocks import BETTER, QUALIFIED, WORSE
from harness.verify.markers import FORMAT, MarkedTable, tables_of
from harness.verify.records import Verification

FIND_CONFIG = (
    "Run this in the folder that holds runs/, or correct the name in the table's first comment."
)
_NUMBER = r"-?\d[\d,]*(?:\.\d+)?"
_CELL = re.compile(
    rf"(?P<value>withheld|{_NUMBER})(?:\[(?P<low>{_NUMBER}),(?P<high>{_NUMBER})\])?(?P<marks>.*)"
)
_MARKUP = re.compile(r"\\textbf|\\rlap|(?<!\\)\*\*|__|[\\{}$^\s]")
_SPELT = {"\\uparrow": BETTER, "\\downarrow": WORSE, "−": "-"}


def verify_tables(path: Path, workspace: Workspace, mode: Mode) -> Iterator[Verification]:
    return (verify_table(path, table, workspace, mode)[0] for table in tables_of(path))


def verify_table(
    path: Path, table: MarkedTable, workspace: Workspace, mode: Mode
) -> tuple[Verification, Report | None]:
    """What was found of one table, and the report that its records give today, if any."""
    name = shlex.quote(display_path(path))
    refresh = f"To write it again: harness eval {name}"
    result = Verification(f"{display_path(path)}:{table.line}", remedy=refresh)
    remedy = f"If you are not the author, ask them to run: harness bundle {name} -o evidence.zip"
    if cause := missing_config(table, workspace):
        return replace(result, message=cause, remedy=f"{FIND_CONFIG}\n{remedy}"), None
    try:
        report = run_request(table.request, workspace, mode)
        if report.failures and not mode.download and all(f.unavailable for f in report.failures):
            remedy = f"To re-score it: harness verify {name} --download"
        return _verify(result, table, report, workspace), report
    except Unavailable as error:
        if table.edited:
            return replace(result, message="the table was edited"), None
        message = f"not edited, but not re-scored: {error}"
        return replace(result, status="unchecked", message=message, remedy=remedy), None
    except HarnessError as error:
        return replace(result, message=str(error), remedy=remedy), None


def missing_config(table: MarkedTable, workspace: Workspace) -> str | None:
    """Why a config that the table names is not found, if one is not."""
    try:
        for name in table.request.configs:
            find_config(name, workspace)
    except HarnessError as error:
        return str(error).partition("; `harness init`")[0]
    return None


def held_to(
    report: Report, table: MarkedTable, result: Verification, marks: bool = True
) -> Verification:
    """A table passes if it is unedited, has the report's figures, and claims no more than it does.

    A table of an earlier format got its marks by other rules. They are pointed out, and pass.
    """
    today = MarkedTable.of(table.request, report, table.latex)
    written, given = (figures_in(each.without_caption, table.latex) for each in (table, today))
    pairs = list(zip_longest(written, given, fillvalue=NOTHING))
    wrong = [(old.value, new.value) for old, new in pairs if old.contradicts(new)]
    bolder = [(str(old), str(new)) for old, new in pairs if marks and old.claims_more_than(new)]
    detail = "".join(f": it has {a} where the records give {b}" for a, b in (wrong or bolder)[:1])
    if table.edited or wrong or (bolder and table.format == FORMAT):
        message = f"the table {'was edited' if table.edited else 'is out of date'}{detail}"
        return replace(result, status="failed", reproduction="differs", message=message)
    result = replace(result, status="passed", reproduction="rescored")
    message = f"its figures hold, but harness now marks {len(bolder):,} with more caution{detail}"
    return replace(result, message=message) if bolder else replace(result, remedy="")


def _verify(
    result: Verification, table: MarkedTable, report: Report, workspace: Workspace
) -> Verification:
    for row in report.results:
        if row.reproduction in ("missing", "differs"):
            finding = row.findings[0]
            message = f"{row.system}: {finding.message.rstrip('.')}"
            return replace(
                result, reproduction=row.reproduction, message=message, remedy=finding.remedy
            )
    for failure in sorted(report.failures, key=lambda failure: failure.unavailable):
        raise (Unavailable if failure.unavailable else HarnessError)(failure.message)
    held = held_to(report, table, result)
    if held.status == "failed":
        return held
    today = [row.record for row in report.results if row.record]
    if not all(_same_experiment(workspace, *pair) for pair in zip_longest(table.records, today)):
        message = "the table is out of date: newer records have replaced its own"
        return replace(result, reproduction="differs", message=message)
    states = {row.reproduction for row in report.results}
    state = next(s for s in ("rescored", "within-noise", "identical") if s in states)
    return replace(held, reproduction=state)


def _same_experiment(workspace: Workspace, *names: str | None) -> bool:
    """Whether two records are of one experiment, leaving a fusion's inputs to their own rows."""
    if not all(name and (workspace.root / name).is_file() for name in names):
        return False
    old, new = (Record.read(workspace.root / str(name)) for name in names)
    if old.experiment_id == new.experiment_id or not old.made_from.inputs:
        return old.experiment_id == new.experiment_id
    aside: dict[str, object] = {"inputs": {}, "environment": {}, "fixes": {}}
    then, now = (record.made_from.model_copy(update=aside) for record in (old, new))
    return not changes(then, now)


@frozen
class WrittenFigure:
    """A figure of a written table with its marks, read back from Markdown or LaTeX."""

    value: str
    """Its digits, or `withheld`."""
    interval: tuple[str, ...] = ()
    marks: str = ""

    def __str__(self) -> str:
        interval = f"[{', '.join(self.interval)}]" if self.interval else ""
        return " ".join(filter(None, [self.value, interval, self.marks]))

    def contradicts(self, today: "WrittenFigure") -> bool:
        """Whether the values differ. To have withheld one that is now printed misleads nobody."""
        return self.value != today.value and (self.value != "withheld" or today is NOTHING)

    def claims_more_than(self, today: "WrittenFigure") -> bool:
        """Whether it has a verdict that today's figure lacks, or lacks a doubt that today's has."""
        if self.value == "withheld":
            return False
        if today.interval:
            ends = [float(end.replace(",", "")) for end in (*self.interval, *today.interval)]
            if not (self.interval and ends[0] <= ends[2] and ends[3] <= ends[1]):
                return True
        starless = today.marks.count(QUALIFIED) > self.marks.count(QUALIFIED)
        return starless or not self._verdicts <= today._verdicts

    @property
    def _verdicts(self) -> set[str]:
        return set(self.marks) - {QUALIFIED, ","}


NOTHING = WrittenFigure("nothing")


def figures_in(body: str, latex: bool) -> list[WrittenFigure]:
    """A table's figures, row by row. Its sentences are not read, so their wording may change."""
    if latex:
        cells = re.split(r"(?<!\\)&|\\\\", body.partition("\\midrule")[2].split("\\bottomrule")[0])
    else:
        rows = (line for line in body.split("\n") if line.lstrip().startswith("|"))
        cells = re.split(r"(?<!\\)\|", "".join(rows))
    found = filter(None, (_CELL.fullmatch(_plain(cell)) for cell in cells))
    return [
        WrittenFigure(f["value"], f.group("low", "high") * bool(f["low"]), f["marks"])
        for f in found
    ]


def _plain(cell: str) -> str:
    for spelling, character in _SPELT.items():
        cell = cell.replace(spelling, character)
    return _MARKUP.sub("", cell)
