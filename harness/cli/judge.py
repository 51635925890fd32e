"""`harness judge`: grade a key's open pairs, in the browser unless another judge is named."""

import getpass
import shlex
from argparse import ArgumentParser, Namespace, _MutuallyExclusiveGroup
from dataclasses import asdict
from pathlib import Path

from harness.cli.key_options import dataset_in, dataset_of, gather, whole_number
from harness.cli.key_status import go_on, where_it_stands
from harness.cli.reading_options import add_reading_options, readings
from harness.core.errors import HarnessError, display_path, file_error
from harness.core.key import Assessor
from harness.core.words import count, listed
from harness.core.workspace import Workspace
from harness.data.datasets.base import Dataset
from harness.data.keys.candidates import contributor_named
from harness.data.keys.key_files import KeyFiles, judge_command
from harness.experiment.config.yaml_file import load_spec
from harness.formats.reading import USUAL, Reading
from harness.judging.assessor_agreement import agreements
from harness.judging.checking import (
    USUAL_MEASURES,
    DrawnPairs,
    draw_check,
    grade_from,
    require_persons,
)
from harness.judging.contribution import Contribution
from harness.judging.grading import judge_key, with_texts
from harness.judging.judges.base import AnyJudge, Judge
from harness.judging.judges.existing import ExistingKey
from harness.judging.merging import finish_merge
from harness.judging.page.server import serve
from harness.judging.page.session import JudgingSession
from harness.judging.people import AllPairs, Assignment, OpenPairs, set_scale
from harness.judging.sheet import export_sheet, import_sheet
from harness.judging.store import JudgmentStore, require_usual_reading, stored
from harness.report import terminal
from harness.report.blocks import Block, Column, Table, Text
from harness.report.key_agreement import decimal

EXAMPLES = [
    "harness judge qrels/pool.qrels",
    "harness judge qrels/pool.qrels --export pairs.csv",
    "harness judge qrels/pool.qrels --import pairs.csv --name ana",
    "harness judge qrels/pool.qrels --judge model.yaml",
    "harness judge qrels/pool.qrels --check 150",
]
_INSTEAD = "instead of the browser"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "key", type=Path, metavar="KEY", help="a key that pool, sample or a config's recipe made"
    )
    how = add_judge_options(parser)
    how.add_argument(
        "--export", type=Path, metavar="FILE", help="write the open pairs to a .csv or .xlsx sheet"
    )
    how.add_argument(
        "--import", type=Path, metavar="FILE", dest="sheet", help="read a filled sheet's grades"
    )
    how.add_argument("--agreement", action="store_true", help="only show how the judges agree")
    how.add_argument("--merge", action="store_true", help="finish a git merge, keeping all grades")
    add = parser.add_argument_group(_INSTEAD).add_argument
    add("--model", metavar="NAME", help="with --from-qrels: the model that gave those grades")
    check = parser.add_argument_group("shaping a check")
    check.add_argument(
        "--check",
        type=whole_number(1, 10**9),
        metavar="N",
        help="correct a model's grades: a person grades random pairs, N in all",
    )
    check.add_argument(
        "--seed",
        type=whole_number(0, 10**18),
        metavar="S",
        help="seeds the draw (default: the last seed, or 0)",
    )
    check.add_argument(
        "--for",
        nargs="+",
        default=[],
        dest="systems",
        metavar="SYSTEM",
        help="draw for one run's or config's figure, or for a verdict between several",
    )
    check.add_argument(
        "-m",
        "--measure",
        action="append",
        default=[],
        help=f"draw for this measure, such as nDCG@10 (default: {listed(USUAL_MEASURES)})",
    )
    texts = parser.add_mutually_exclusive_group()
    texts.add_argument(
        "--dataset", metavar="ID", help="the dataset with the documents, if KEY names none"
    )
    texts.add_argument("--config", help="take that dataset from this config")
    parser.add_argument(
        "--again", action="store_true", help="also grade the pairs that others have graded"
    )
    add_reading_options(parser, runs=False)


def add_judge_options(parser: ArgumentParser) -> _MutuallyExclusiveGroup:
    """The flags that say who grades. Gives the group of those that replace the browser."""
    add = parser.add_argument_group("judging by hand").add_argument
    add("--name", help="the person who judges (default: your login)")
    add(
        "--max-grade",
        type=whole_number(1, 9),
        metavar="N",
        help="the highest grade (default: the key's, or 3)",
    )
    add("--image", metavar="FIELD", help="show the picture at the URL in this field of a document")
    add("--port", type=whole_number(0, 65535), default=0, help="the page's port (default: any)")
    how = parser.add_argument_group(_INSTEAD).add_mutually_exclusive_group()
    how.add_argument(
        "--from-qrels", metavar="QRELS", help="copy the grades from a key file or a dataset's key"
    )
    how.add_argument(
        "--judge",
        type=Path,
        metavar="YAML",
        help="let the rule, function or model in this file grade",
    )
    return how


def run(args: Namespace) -> int:
    _refuse_stray_options(args)
    require_usual_reading(args.key, readings(args)[0])
    dataset = None
    if args.merge:
        lines = _merge(args.key)
    elif args.agreement:
        lines = []
    else:
        lines = _judge(args, dataset := _dataset(args, stored(args.key)))
    store = stored(args.key)
    blocks = [*_agreement(store, args.agreement), Text([*lines, *_status(args, store, dataset)])]
    print(terminal.write(blocks), end="")
    return 0


def _refuse_stray_options(args: Namespace) -> None:
    if args.model is not None and not (args.model and args.from_qrels and not args.check):
        raise HarnessError("--model NAME goes with --from-qrels, and --check is a later command")
    if not args.check and (args.seed is not None or args.systems or args.measure):
        raise HarnessError("--seed, --for and -m shape a draw; add --check N")
    if args.check and (args.judge or args.again or args.merge or args.agreement):
        raise HarnessError(
            "--check is a person's work: in the browser, or by --export, --import or --from-qrels"
        )


def _merge(key: Path) -> list[str]:
    notes = finish_merge(key)
    names = shlex.join(map(display_path, KeyFiles(key).all))
    return [*notes, f"Every grade in the key's files is kept. To mark that in git: git add {names}"]


def _judge(args: Namespace, dataset: Dataset | None) -> list[str]:
    reading, _ = readings(args)
    judge = automatic_judge(args, reading, args.model)
    if args.check and isinstance(judge, ExistingKey):
        source, person = judge.on(dataset).judgments, person_of(args)
        require_persons(source, stored(args.key))
        return [*_draw(args), f"Read {count(grade_from(args.key, source, person), 'new grade')}."]
    if judge:
        judge_key(args.key, judge, dataset, args.again)
        return []
    return [*_draw(args), *_by_person(args, dataset, reading)]


def _draw(args: Namespace) -> list[str]:
    if not args.check:
        return []
    pooled = set(stored(args.key).selection.candidates["source"])
    names = {system: contributor_named(system, pooled) for system in args.systems}
    others = {"systems": [system for system in names if not names[system]], "output": args.key}
    runs, _ = gather(Namespace(**vars(args) | others))
    systems: list[str | Contribution] = [*dict.fromkeys(filter(None, names.values())), *runs]
    added = draw_check(args.key, args.check, args.seed, systems, args.measure)
    return [f"Drew {count(added, 'new pair')} for the check."] if added else []


def _by_person(args: Namespace, dataset: Dataset | None, reading: Reading) -> list[str]:
    person = person_of(args)
    if args.max_grade:
        set_scale(args.key, args.max_grade)
    assignment = _assignment(args, stored(args.key), person)
    if args.export:
        pairs = export_sheet(args.key, args.export, dataset, assignment, reading.encoding)
        bare = "" if dataset else " They have ids and no texts; --dataset or --config adds those."
        return [f"Wrote {count(pairs, 'pair')} to {display_path(args.export)}.{bare}"]
    if args.sheet:
        grades = import_sheet(args.key, args.sheet, person, reading.encoding)
        return [f"Read {count(grades, 'new grade')}."]
    serve(JudgingSession(args.key, dataset, assignment, args.image), args.port)
    return []


def _assignment(args: Namespace, store: JudgmentStore, person: Assessor) -> Assignment:
    if args.check:
        return DrawnPairs(person)
    return AllPairs.resumed(store, person) if args.again else OpenPairs(person)


def automatic_judge(
    args: Namespace, reading: Reading = USUAL, model: str | None = None
) -> Judge | None:
    if args.from_qrels:
        return ExistingKey(type="qrels", key=args.from_qrels, model=model, **asdict(reading))
    return load_spec(args.judge, AnyJudge, Workspace()) if args.judge else None


def _dataset(args: Namespace, store: JudgmentStore) -> Dataset | None:
    if args.config or args.dataset:
        spec = dataset_in(args.config) if args.config else dataset_of(args.dataset)
        return spec.open()
    named = store.dataset()
    if named is None and store.about.dataset and not (args.from_qrels or args.sheet):
        cause = "its dataset cannot be found from this folder; add --dataset or --config"
        raise file_error(args.key, None, cause)
    return named


def person_of(args: Namespace) -> Assessor:
    if args.from_qrels:
        return Assessor("person", args.name or Path(args.from_qrels).name)
    try:
        return Assessor("person", args.name or getpass.getuser())
    except (KeyError, OSError):
        return Assessor("person", "unnamed")


def _status(args: Namespace, store: JudgmentStore, dataset: Dataset | None) -> list[str]:
    """Where the key stands, and a command that goes on as the same person and documents."""
    in_browser = not (args.from_qrels or args.judge or args.sheet or args.export)
    # The name on a file of grades is not that of whoever goes on in the browser.
    own_name = in_browser or args.export or (args.sheet and args.again)
    same = {"--name": own_name and args.name, "--dataset": args.dataset, "--config": args.config}
    same |= {"--image": args.image, "--port": args.port}
    options = [str(word) for pair in same.items() if pair[1] for word in pair]
    assignment = _assignment(args, store, person_of(args))
    waiting = assignment.waiting(store)
    unreadable = 0
    if dataset and waiting and not (args.from_qrels or args.sheet) and dataset.documents_at_hand():
        unreadable = len(waiting) - len(with_texts(waiting, dataset))
    *lines, next_step = where_it_stands(store, options, unreadable=unreadable)
    if args.export and len(waiting) > unreadable:
        options = ["--import", display_path(args.export), *options]
        scale = f" with 0 to {store.about.max_grade}" if store.about.max_grade else ""
        command = judge_command(args.key, *options)
        return [lines[0], f"Fill in the grade column{scale}, then: {command}"]
    if args.again and own_name and unreadable < len(waiting) < len(store.gradable_pairs()):
        next_step = go_on(args.key, ["--again", *options])
    return [*lines, next_step]


def _agreement(store: JudgmentStore, asked: bool) -> list[Block]:
    rows = agreements([*store.log, *store.pending], store.relevance_level())
    if not rows:
        return [Text(["No pair has grades from two judges; --again gets them."])] if asked else []
    columns = [
        Column.of("judge", [row.first for row in rows], numeric=False),
        Column.of("against", [row.second for row in rows], numeric=False),
        Column.of("pairs", [f"{row.pairs:,}" for row in rows]),
        Column.of("same", [f"{row.same:.0%}" for row in rows]),
        Column.of("kappa", [decimal(row.kappa) for row in rows]),
        Column.of("binary kappa", [decimal(row.binary_kappa) for row in rows]),
    ]
    rule = "Where grades differ, a person's counts before any other judge's, and then the latest."
    return [Table(columns), Text([rule])]
