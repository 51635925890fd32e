"""How often bare files give a self-built key away, and how often an honest key is accused.

    python -m benchmarks.circular

The first run encodes three corpora and keeps every system's run in harness's cache. It exits 1
unless 90% of self-built keys are withheld, none shows a clean 1.0000, and under 1% of others are.
"""

import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.circular_cases import Case, cases, runs_on
from harness.checks.inference.cliff import at_most
from harness.checks.inference.spread import Spread
from harness.core.files import cache_folder
from harness.datasets.spec import DatasetSpec
from harness.report import markdown
from harness.report.blocks import Column, Table
from harness.results.result import result_of
from harness.scoring.measures import parse_measures
from harness.scoring.scored_run import ScoredRun

COLLECTIONS = ("beir/scifact/test", "cranfield", "vaswani")
MEASURES = parse_measures(["R@5", "R@10", "R@20", "R@100"])


@dataclass(frozen=True)
class Verdict:
    kind: str
    circular: bool
    withheld: bool
    clean_one: bool
    """Some recall would be printed as 1.0000, unqualified."""
    by_plain_rule: bool


def judge(case: Case) -> Verdict:
    subject = ScoredRun("system", case.run, case.key, MEASURES)
    figures = result_of(subject).figures.values()
    withheld = all(figure.status == "withheld" for figure in figures)
    clean_one = any(f.status == "reported" and f"{f.value:.4f}" == "1.0000" for f in figures)
    return Verdict(case.kind, case.circular, withheld, clean_one, plain_rule(Spread.of(subject)))


def plain_rule(spread: Spread) -> bool:
    """The binomial test alone, at seven usual depths: the rule to beat."""
    return any(
        spread.share_beyond(depth) <= 0.05
        and at_most(
            spread.judged - spread.within(depth), spread.judged - spread.within(depth // 2), 0.25
        )
        < 0.001
        for depth in (3, 5, 10, 20, 25, 50, 100)
    )


def table(verdicts: Sequence[Verdict]) -> Table:
    groups: dict[str, list[Verdict]] = {}
    for circular, total in ((True, "all self-built"), (False, "all honest")):
        for verdict in (alike := [v for v in verdicts if v.circular == circular]):
            groups.setdefault(verdict.kind, []).append(verdict)
        groups[total] = alike
    counts = {
        "cases": [len(group) for group in groups.values()],
        "withheld": [sum(v.withheld for v in group) for group in groups.values()],
        "by the plain rule": [sum(v.by_plain_rule for v in group) for group in groups.values()],
        "clean 1.0000": [sum(v.clean_one for v in group) for group in groups.values()],
    }
    numbers = (Column.of(name, [f"{n:,}" for n in column]) for name, column in counts.items())
    return Table([Column.of("key", list(groups), numeric=False), *numbers])


def meets_targets(verdicts: Sequence[Verdict]) -> bool:
    self_built = [verdict for verdict in verdicts if verdict.circular]
    honest = [verdict for verdict in verdicts if not verdict.circular]
    return (
        sum(verdict.withheld for verdict in self_built) >= 0.9 * len(self_built)
        and not any(verdict.clean_one for verdict in self_built)
        and sum(verdict.withheld for verdict in honest) < 0.01 * len(honest)
    )


def main() -> int:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=Path, metavar="FOLDER", help="where the runs are kept")
    folder = parser.parse_args().runs or cache_folder("benchmarks", "circular")
    verdicts: list[Verdict] = []
    for name in COLLECTIONS:
        spec = DatasetSpec.model_validate(name)
        dataset = spec.open()
        verdicts += map(judge, cases(runs_on(dataset, folder / spec.slug), dataset.key()))
    print(markdown.write([table(verdicts)]), end="")
    return int(not meets_targets(verdicts))


if __name__ == "__main__":
    sys.exit(main())
