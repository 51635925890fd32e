"""How often bare files give a self-built key away, and how often an honest key is accused.

    make bench-keys

The first table holds the cases on which the thresholds were chosen, and the second those that chose
none. The third is that of `contributors`. The first run encodes three corpora and keeps every
system's run in harness's cache. It exits 1 if an honest key is accused, or if in the first table a
self-built key shows a clean 1.0000 or fewer are withheld than ever were.
"""

import sys
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from benchmarks import circular_cases as cases
from benchmarks import contributors
from benchmarks.circular_cases import Case
from benchmarks.inputs import add_track_option
from harness.assess.result import result_of
from harness.core.files import cache_folder
from harness.data.datasets.spec import DatasetSpec
from harness.formats.runs import read_run
from harness.report import markdown
from harness.report.blocks import Column, Table, Text
from harness.scoring.measures import parse_measures
from harness.scoring.scored_run import ScoredRun

COLLECTIONS = ("beir/scifact/test", "cranfield", "vaswani")
ROOT = Path(__file__).parents[1]
SHOPS = ((8, 9, 6), (6, 5, 5), (10, 7, 4))
HELD_OUT_SHOPS = ((12, 5, 6), (7, 7, 3), (9, 12, 4), (5, 8, 10))
MEASURES = parse_measures(["R@5", "R@10", "R@20", "R@100"])
FEWEST_WITHHELD = 167


@dataclass(frozen=True)
class Verdict:
    kind: str
    truth: str
    withheld: bool
    qualified: bool
    """As circular, and not withheld."""
    clean_one: bool
    """Some recall of a self-built or edited key would be printed as 1.0000, unqualified."""


def judge(case: Case) -> Verdict:
    figures = result_of(ScoredRun("system", case.run, case.key, MEASURES)).figures.values()
    withheld = all(figure.status == "withheld" for figure in figures)
    qualified = not withheld and any("circular-key" in figure.findings for figure in figures)
    clean_one = any(f.status == "reported" and f"{f.value:.4f}" == "1.0000" for f in figures)
    return Verdict(case.kind, case.truth, withheld, qualified, clean_one and case.truth != "honest")


def table(verdicts: Sequence[Verdict]) -> Table:
    groups: dict[str, list[Verdict]] = {}
    for truth in ("self-built", "edited", "honest", "undecidable"):
        alike = [verdict for verdict in verdicts if verdict.truth == truth]
        for verdict in alike:
            groups.setdefault(verdict.kind, []).append(verdict)
        if len({verdict.kind for verdict in alike}) > 1:
            groups[f"all {truth}"] = alike
    counts = {
        "cases": [len(group) for group in groups.values()],
        "withheld": [sum(v.withheld for v in group) for group in groups.values()],
        "qualified": [sum(v.qualified for v in group) for group in groups.values()],
        "clean 1.0000": [sum(v.clean_one for v in group) for group in groups.values()],
    }
    numbers = (Column.of(name, [f"{n:,}" for n in column]) for name, column in counts.items())
    return Table([Column.of("key", list(groups), numeric=False), *numbers])


def faults(chosen_on: Sequence[Verdict], held_out: Sequence[Verdict]) -> list[str]:
    both = [*chosen_on, *held_out]
    caught = sum(v.withheld for v in chosen_on if v.truth == "self-built")
    counts = {
        "self-built keys show a clean 1.0000": sum(v.clean_one for v in chosen_on),
        "honest keys are accused": sum(
            v.withheld or v.qualified for v in both if v.truth == "honest"
        ),
        "fewer self-built keys are withheld than before": max(FEWEST_WITHHELD - caught, 0),
    }
    return [f"{n} {fault}." for fault, n in counts.items() if n]


def on_collections(folder: Path) -> Iterator[Case]:
    for name in COLLECTIONS:
        spec = DatasetSpec.model_validate(name)
        dataset = spec.open()
        yield from cases.collection_cases(cases.runs_on(dataset, folder / spec.slug), dataset.key())


def pool_alarms(name: str) -> list[bool]:
    """For the collection's key and the runs that are recorded in this repository."""
    spec = DatasetSpec.model_validate(name)
    folders = (ROOT / "runs" / spec.slug / system for system in ("bm25", "dense", "rrf"))
    runs = (read_run(path) for folder in folders for path in folder.glob("*.trec.gz"))
    return contributors.false_alarms(runs, spec.open().key())


def main() -> int:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=Path, metavar="FOLDER", help="where the runs are kept")
    add_track_option(parser)
    args = parser.parse_args()
    folder = args.runs or cache_folder("benchmarks", "circular")
    track = cases.read_track(args.track)
    seen = on_collections(folder), cases.track_pools(*track, 0), cases.attribute_cases(SHOPS)
    unseen = (
        cases.track_cases(*track),
        cases.track_pools(*track, 1),
        cases.attribute_cases(HELD_OUT_SHOPS),
    )
    chosen_on, held_out = (list(map(judge, chain(*each))) for each in (seen, unseen))
    found = faults(chosen_on, held_out)
    alarms = [alarm for name in (*COLLECTIONS, "films") for alarm in pool_alarms(name)]
    found += [f"{sum(alarms)} honest keys are taken for pools."] if any(alarms) else []
    keys = {"grades 1 to 3": track[1], "grades 2 and 3": cases.binary(track[1])}
    blocks = [Text(["Cases that chose the thresholds:"]), table(chosen_on)]
    blocks += [Text(["Cases that chose none:"]), table(held_out)]
    blocks += [Text(["Pools with their zeros left out:"]), contributors.table(track[0], keys)]
    blocks += [Text([f"{len(alarms)} honest keys were tried as pools.", *(found or ["No fault."])])]
    print(markdown.write(blocks), end="")
    return int(bool(found))


if __name__ == "__main__":
    sys.exit(main())
