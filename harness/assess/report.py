"""The one object that every rendering is made from."""

import re
from collections.abc import Mapping
from dataclasses import field, replace
from itertools import count, product
from math import inf
from string import ascii_lowercase
from typing import TYPE_CHECKING, Literal

from harness.assess.result import GateOutcome, Result
from harness.core.errors import HarnessError, nearest
from harness.core.figure import Figure, Finding
from harness.core.frozen import frozen
from harness.scoring.query_fields import Slice
from harness.scoring.scores import QueryCounts

if TYPE_CHECKING:
    from harness.stats.claims import Conclusion

Verdict = Literal["better", "worse", "inconclusive"]
TESTS = ("t", "randomisation")
UNJUDGED = ("range", "zero")
AVERAGE = "average"
"""Stands for the dataset in a suite's average."""


@frozen
class Comparison:
    baseline: str
    system: str
    measure: str
    difference: float
    interval: tuple[float, float]
    """At 95%, with every range, and not adjusted for the number of comparisons."""
    p: float
    p_adjusted: float
    verdict: Verdict
    wins: int
    ties: int
    losses: int
    test: str
    detectable: float | None = None
    """When inconclusive: the difference that these queries could detect at 80% power."""
    dataset: str = ""
    caveat: str | None = None
    """Why a verdict is starred or inconclusive, when the queries alone are not the reason."""
    remedy: str | None = None
    """When inconclusive for such a reason: the cheapest step that would settle it."""
    predicted: bool = False
    """Whether wins, ties and losses count each query's predicted value, and not a known one."""
    slices: Mapping[Slice, "Comparison"] = field(default_factory=dict, hash=False)
    """The same comparison on each slice of the queries."""
    queries_needed: int | None = None
    """When inconclusive: how many queries the difference that was asked about would take."""
    grades_needed: int | None = None
    """When inconclusive on corrected figures: roughly how many more grades would settle it."""
    equivalent: bool | None = None
    """Whether the two are shown to be within the margin that was asked about, if one was."""
    p_equivalent: float | None = None
    equivalent_caveat: str | None = None
    """What an equivalence rests on, other than the systems."""
    conclusion: "Conclusion | None" = field(default=None, repr=False, compare=False)


@frozen
class ComparisonOptions:
    """How verdicts and gates are reached."""

    baseline: str | None = None
    test: str = "t"
    seed: int = 0
    gates: tuple[str, ...] = ()
    all_pairs: bool = False
    detect: float | None = None
    """A difference for which an inconclusive verdict says how many queries it would take."""
    cluster_by: str | None = None
    """The field by which queries count together, or `none`. By default, their answer."""
    equivalent: float | None = None
    """A margin within which each pair is tested to lie."""
    unjudged: str | None = None
    """`zero` takes the key as complete. By default, unjudged results are a range."""
    flags: tuple[str, ...] = field(default=(), compare=False)
    """Those with which loose files were read and scored, for a remedy to repeat."""
    awaits_check: bool = field(default=False, compare=False)
    """A person is checking a model's grades, which until then decide no gate."""

    def __post_init__(self) -> None:
        if self.test == "randomization":
            object.__setattr__(self, "test", "randomisation")
        if self.test not in TESTS:
            raise HarnessError(f"unknown test '{self.test}'; {nearest(self.test, TESTS)}")
        if self.unjudged not in (None, *UNJUDGED):
            raise HarnessError(f"unjudged results are 'range' or 'zero', not '{self.unjudged}'")
        if self.seed < 0:
            raise HarnessError(f"the seed must be 0 or more, not {self.seed}")
        if self.detect is not None and not 0 < self.detect < inf:
            raise HarnessError(f"the difference to detect must be above 0, not {self.detect}")
        if self.equivalent is not None and not 0 < self.equivalent < inf:
            raise HarnessError(f"the margin of equivalence must be above 0, not {self.equivalent}")


@frozen
class TableStyle:
    digits: int = 4
    caption: str | None = None
    label: str | None = None

    def __post_init__(self) -> None:
        if isinstance(self.digits, float) or self.digits not in range(1, 9):
            raise HarnessError(f"a figure takes from 1 to 8 digits, not {self.digits!r}")
        if self.label and not re.fullmatch(r"[A-Za-z0-9:._/-]+", self.label):
            raise HarnessError(
                f"a label holds letters, digits and : . _ / -, unlike {self.label!r}"
            )


@frozen
class Failure:
    """A system that could not run, and so has no row."""

    system: str
    dataset: str
    message: str
    unavailable: bool = False
    """Its collection or model is not at hand, and the system itself is not at fault."""

    @property
    def what(self) -> str:
        return "could not run"

    @property
    def place(self) -> str:
        return f"{self.system} on {self.dataset}" if self.dataset else self.system


class BadRunFile(Failure):
    @property
    def what(self) -> str:
        return "was not scored"


BySystem = Mapping[str, Mapping[str, Figure]]
"""Each system's figures, by measure."""


@frozen
class Group:
    """Datasets that are published as their mean, such as CQADupStack's forums."""

    datasets: tuple[str, ...]
    means: BySystem


@frozen
class Report:
    results: tuple[Result, ...]
    comparisons: tuple[Comparison, ...] = ()
    general_findings: tuple[Finding, ...] = ()
    """Those that belong to no single row."""
    notes: tuple[str, ...] = ()
    failures: tuple[Failure, ...] = ()
    averages: BySystem = field(default_factory=dict)
    """For a suite: each system's mean across datasets, by measure."""
    groups: Mapping[str, Group] = field(default_factory=dict)
    verbose: bool = False
    """Whether text gives every case of a finding, and not only the worst."""
    options: ComparisonOptions = field(default_factory=ComparisonOptions)
    methods: tuple[str, ...] = ()
    """Where the verdicts are not those of the plain test, a line that says how."""
    average_comparisons: tuple[Comparison, ...] = ()
    """For a suite: the verdicts on its average and its groups, each named as a dataset."""
    style: TableStyle = field(default_factory=TableStyle)
    part_of: "Report | None" = field(default=None, compare=False)
    """The whole report, when this is one dataset or slice of it."""
    imputed: dict[object, object] = field(default_factory=dict, repr=False, compare=False)
    """What its verdicts worked out about unjudged results, for further ones on the same runs."""

    @property
    def all_pairs(self) -> bool:
        return self.options.all_pairs

    @property
    def gates(self) -> list[GateOutcome]:
        return [outcome for row in self.results for outcome in row.gates]

    @property
    def datasets(self) -> dict[str, list[Result]]:
        """The rows of each dataset. One on which every system failed has none."""
        names = [row.dataset for row in self.results] + [row.dataset for row in self.failures]
        return {
            name: [r for r in self.results if r.dataset == name] for name in dict.fromkeys(names)
        }

    @property
    def means(self) -> dict[str, BySystem]:
        """The means of each group of datasets, and then the average."""
        return {name: g.means for name, g in self.groups.items()} | {AVERAGE: self.averages}

    @property
    def letters(self) -> dict[str, str]:
        """With all pairs tested: each system's letter, the same in every part of the report."""
        if self.part_of:
            return self.part_of.letters
        rows = (row for rows in self.datasets.values() for row in rows if self.all_pairs)
        words = (word for size in count(1) for word in product(ascii_lowercase, repeat=size))
        systems = dict.fromkeys(row.system for row in rows)
        return dict(zip(systems, map("".join, words), strict=False))

    @property
    def verdicts(self) -> tuple[Comparison, ...]:
        return (*self.comparisons, *self.average_comparisons)

    @property
    def slices(self) -> list[Slice]:
        return list(dict.fromkeys(slice_ for row in self.results for slice_ in row.slices))

    def on_dataset(self, dataset: str) -> "Report":
        """The report of one dataset's rows and verdicts."""
        compared = (c for c in self.comparisons if c.dataset == dataset)
        return Report(
            tuple(self.datasets[dataset]),
            tuple(compared),
            failures=tuple(failure for failure in self.failures if failure.dataset == dataset),
            options=self.options,
            style=self.style,
            part_of=self,
            imputed=self.imputed,
        )

    def on_slice(self, slice_: Slice) -> "Report":
        """The report of one slice's rows and verdicts. A run that is not evidence keeps its row."""
        sliced = {row.dataset for row in self.results if slice_ in row.slices}
        rows = (
            row.slices.get(slice_) or replace(row, slice=slice_, queries=QueryCounts(0))
            for row in self.results
            if slice_ in row.slices or (row.dataset in sliced and _is_wholly_withheld(row))
        )
        compared = (c.slices[slice_] for c in self.comparisons if slice_ in c.slices)
        return replace(
            self,
            results=tuple(rows),
            comparisons=tuple(compared),
            failures=(),
            averages={},
            groups={},
            part_of=self,
        )

    @property
    def findings(self) -> list[Finding]:
        """Every finding, once."""
        distinct: list[Finding] = []
        for finding in (*(f for r in self.results for f in r.findings), *self.general_findings):
            if finding not in distinct:
                distinct.append(finding)
        return distinct

    @property
    def exit_status(self) -> int:
        if self.failures:
            return 2
        figures = (figure for result in self.results for figure in result.figures.values())
        withheld = any(figure.status == "withheld" for figure in figures)
        return int(withheld or any(finding.fails for finding in self.findings))


def _is_wholly_withheld(row: Result) -> bool:
    return row.scored is None and all(f.status == "withheld" for f in row.figures.values())
