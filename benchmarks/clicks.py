"""What a key of simulated clicks is worth, on the passage task of TREC DL 2021.

    python -m benchmarks.clicks

In each trial one run, chosen at random, is the logged system. Users see its top ten, look at a
position with a known chance, and click what they look at with a chance that rises with NIST's
grade. The log goes through `import-log`, and the figures and verdicts are `harness`'s own.
"""

import io
import json
import os
from argparse import ArgumentParser
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from shutil import copytree
from statistics import fmean, median
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.corrected import DEPTH, GRADES, RELEVANT, Track
from benchmarks.inputs import add_track_option, unpacked
from harness.cli.main import main as harness
from harness.formats.keys import read_judgments

SEARCHES = 20_000
APPEAL = np.array([0.05, 0.15, 0.4, 0.7])
"""The chance of a click after a look, by NIST's grade."""
POSITIONS = np.arange(1, DEPTH + 1)
USERS = {
    "fixed order, looks 1 / position": (0.0, 1.0 / POSITIONS),
    "fixed order, looks 1 / √position": (0.0, POSITIONS**-0.5),
    "varied order, looks 1 / √position": (1.5, POSITIONS**-0.5),
    "varied order, looks 0.75 ^ (position - 1)": (1.5, 0.75 ** (POSITIONS - 1)),
}
"""The deviation of the noise added to the ranks in each search, and the chance of a look."""
MEASURE = f"P(rel={RELEVANT})@{DEPTH}"
KEY = "out/clicks.qrels"
SETTLE_EVERY = 10
"""`settle` takes most of a trial's time, so only one in this many has it."""
VERDICTS = "better", "inconclusive", "worse"
COLUMNS = (
    *("log", "click rates", "grades", "called worse", "with `unjudged: zero`"),
    *("settled", "interval holds", "its width"),
)


@dataclass(frozen=True)
class Outcome:
    by_model: float
    """How often the key orders two results as NIST's grades do."""
    by_rate: float
    """The same for the raw click rates of those pairs."""
    called_worse: bool
    """Whether a better system that was never shown got that verdict, on P@10 or nDCG@10."""
    worse_as_zero: bool
    """The same if unjudged results count as not relevant."""
    settled: list[str]
    """The verdict on P@10 once `settle` has had NIST's grades, if it was tried."""
    interval: tuple[float, float]
    truth: float


def simulated_log(top, nist, noise, looks, random) -> pl.DataFrame:
    """Counts by query, document and position. Traffic falls with the square root of a rank."""
    queries = random.permutation(sorted({query for query, _ in top}))
    shares = np.arange(1, len(queries) + 1) ** -0.5
    rows = []
    for query, searches in zip(queries, SEARCHES * shares // shares.sum(), strict=True):
        docs = [doc for q, doc in sorted(top, key=top.get) if q == query]
        ranks = np.arange(len(docs)) + noise * random.normal(size=(int(searches), len(docs)))
        for doc, places in zip(docs, ranks.argsort().argsort().T, strict=True):
            for place, shown in zip(*np.unique(places, return_counts=True), strict=True):
                clicks = random.binomial(shown, looks[place] * APPEAL[nist.get((query, doc), 0)])
                rows.append((str(query), doc, int(place) + 1, int(shown), int(clicks)))
    names = ["query", "doc_id", "position", "impressions", "clicks"]
    return pl.DataFrame(rows, names, orient="row")


def concordance(true, given) -> float:
    """Over every two results that NIST grades differently. A tie counts as half right."""
    apart = np.greater.outer(true, true)
    return float(np.sign(np.subtract.outer(given, given))[apart].mean() + 1) / 2


def command(*words) -> str:
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = harness(list(map(str, words)))
    if status == 2:
        raise RuntimeError(err.getvalue())
    return out.getvalue()


def trial(track: Track, users: str, seed: int) -> Outcome:
    """In the present folder, which must be empty."""
    random = np.random.default_rng([seed, list(USERS).index(users)])
    tops, nist = track.tops, track.nist
    queries = len({query for query, _ in nist})
    # The number of relevant results, and their discounted grades.
    worth = {
        name: np.sum(
            [(nist.get(p, 0) >= RELEVANT, nist.get(p, 0) / np.log2(1 + r)) for p, r in top.items()],
            axis=0,
        )
        for name, top in tops.items()
    }
    better = {a: [b for b in tops if (worth[b] > worth[a]).all()] for a in tops}
    old = random.choice([name for name in tops if better[name]])
    new = random.choice(better[old])

    log = simulated_log(tops[old], nist, *USERS[users], random)
    log.write_csv("log.csv")
    command("import-log", "log.csv", "-o", "out")
    ids = dict(pl.read_csv("out/queries.csv", infer_schema=False)["query", "id"].iter_rows())
    for file, name in ("old.trec", old), ("new.trec", new):
        lines = (f"{ids[q]} Q0 {d} {r} {-r} x\n" for (q, d), r in tops[name].items() if q in ids)
        Path(file).write_text("".join(lines))
    truth = {(ids[q], d): grade for (q, d), grade in nist.items() if q in ids}
    truth = {(ids[q], d): 0 for q, d in tops[old]} | truth
    Path("nist.qrels").write_text("".join(f"{q} 0 {d} {g}\n" for (q, d), g in truth.items()))

    rates = log.group_by("query", "doc_id").agg(pl.sum("clicks") / pl.sum("impressions"))
    rates = {(ids[q], d): rate for q, d, rate in rates.iter_rows()}
    graded = read_judgments(Path(KEY)).table.iter_rows()
    true, model, rate = zip(*((truth[q, d], g, rates[q, d]) for q, d, g in graded), strict=True)
    as_json = "--format", "json"

    def verdicts(name: str, key: str, *options) -> list[str]:
        out = command(name, key, "old.trec", "new.trec", "-m", MEASURE, *options, *as_json)
        return [comparison["verdict"] for comparison in json.loads(out)["comparisons"]]

    as_range = verdicts("compare", KEY, "-m", f"nDCG@{DEPTH}")
    as_zero = verdicts("compare", KEY, "-m", f"nDCG@{DEPTH}", "--unjudged", "zero")
    copytree("out", "copy")
    person = "--from-qrels", "nist.qrels", "--seed", seed
    settling = "settle", "copy/clicks.qrels", "--budget", GRADES, *person
    settled = [] if seed % SETTLE_EVERY else verdicts(*settling)
    command("judge", KEY, "--check", GRADES, *person)
    (result,) = json.loads(command("score", KEY, "old.trec", "-m", MEASURE, *as_json))["results"]
    return Outcome(
        concordance(true, model),
        concordance(true, rate),
        "worse" in as_range,
        "worse" in as_zero,
        settled,
        tuple(result["figures"][MEASURE]["interval"]),
        worth[old][0] / DEPTH / queries,
    )


def trials(track: Track, users: str, count: int) -> list[Outcome]:
    outcomes = []
    for seed in range(count):
        with TemporaryDirectory() as folder, chdir(folder):
            outcomes.append(trial(track, users, seed))
    return outcomes


def row(users: str, outcomes: list[Outcome]) -> str:
    cells = [
        users,
        f"{fmean(o.by_rate for o in outcomes):.1%}",
        f"{fmean(o.by_model for o in outcomes):.1%}",
        f"{sum(o.called_worse for o in outcomes)} of {len(outcomes)}",
        f"{sum(o.worse_as_zero for o in outcomes)}",
        "/".join(str(sum(o.settled == [v] for o in outcomes)) for v in VERDICTS),
        f"{fmean(o.interval[0] <= o.truth <= o.interval[1] for o in outcomes):.0%}",
        f"{median(o.interval[1] - o.interval[0] for o in outcomes):.2f}",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    add_track_option(parser)
    parser.add_argument("--trials", type=int, default=50, help="for each kind of log")
    args = parser.parse_args()
    with TemporaryDirectory() as cache, unpacked(args.track) as folder:
        os.environ["HARNESS_CACHE"] = cache
        track = Track.read(folder)
        print(f"| {' | '.join(COLUMNS)} |\n|---|{'--:|' * (len(COLUMNS) - 1)}")
        for users in USERS:
            print(row(users, trials(track, users, args.trials)), flush=True)


if __name__ == "__main__":
    main()
