"""`harness questions`: queries and a key of passages, written by a model from documents alone."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

from harness.cli.key_options import dataset_of, whole_number
from harness.core.errors import HarnessError, display_path
from harness.core.files import is_yaml
from harness.core.words import count
from harness.core.workspace import Workspace
from harness.data.datasets.spec import DatasetSpec
from harness.experiment.config.yaml_file import load_spec
from harness.judging.questions.question_file import ADDED, MISQUOTED, REPEATED, QuestionFile
from harness.judging.questions.writer import SHORTEST, QuestionWriter, draw
from harness.judging.terms import WORDING, described
from harness.report import terminal
from harness.report.blocks import Text

EXAMPLES = [
    "harness questions docs --model model.yaml -o questions.jsonl",
    "harness questions bm25.yaml --model model.yaml --count 300 -o questions.jsonl",
]


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("documents", metavar="DOCUMENTS", help="a folder or file, a dataset's id, or a config")
    add(
        "--model",
        required=True,
        type=Path,
        metavar="YAML",
        help="a file with the model's url, name and limits",
    )
    output = "the .jsonl file to write; one that exists keeps all its questions"
    add("-o", "--output", required=True, type=Path, metavar="FILE", help=output)
    number, size = whole_number(1, 100_000), whole_number(100, 100_000)
    add(
        "--count",
        type=number,
        default=100,
        metavar="N",
        help="passages to write a question for (default: 100)",
    )
    add(
        "--characters",
        type=size,
        default=1500,
        metavar="N",
        help="the length of a passage (default: 1500)",
    )
    add("--seed", type=int, default=0, metavar="S", help="seeds the draw of passages (default: 0)")


def run(args: Namespace) -> int:
    file, writer = QuestionFile(args.output), load_spec(args.model, QuestionWriter, Workspace())
    dataset = _spec(args.documents).open()
    passages = draw(dataset.documents(), args.count, args.characters, args.seed)
    if not passages:
        raise HarnessError(f"{dataset.label} has no passage of {SHORTEST} characters or more")
    file.add_for(passages, writer)
    lines = list(_summary(file))
    if len(passages) < args.count:
        lines.insert(0, f"{dataset.label} has only {count(len(passages), 'passage')}.")
    if not file.rows() and writer.max_calls:
        raise HarnessError("\n".join([*lines, f"Change the model or its prompt in {args.model}."]))
    print(terminal.write([Text(lines)]), end="")
    return 0


def _spec(argument: str) -> DatasetSpec:
    is_corpus = Path(argument).exists() and not is_yaml(argument)
    return DatasetSpec(documents=Path(argument).absolute()) if is_corpus else dataset_of(argument)


def _summary(file: QuestionFile) -> Iterator[str]:
    rows, outcomes, name = file.rows(), file.outcomes, display_path(file.path)
    yield f"{name}: {count(len(rows), 'question')}, {outcomes[ADDED]:,} of them new."
    if outcomes[MISQUOTED] or outcomes[REPEATED]:
        misquoted = f"{outcomes[MISQUOTED]:,} whose quotation is not in the text"
        yield f"Dropped: {misquoted}, and {count(outcomes[REPEATED], 'repeat')}."
    if rows:
        yield f"They are generated and model-labelled{described(rows)}."
        yield f"Next, in a config: `queries: {name}` under `dataset`, and `slices: [{WORDING}]`"
