"""What a release stored still opens, and a program written against it still runs.

Each folder here is one release: a `workspace/` that its code made and a `program.py`. Neither is
edited afterwards. In a workspace, `drifting` has a differing run, and every other config exits 0.
"""

import gzip
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import harness
from harness.cli.main import main
from harness.verify.markers import tables_of

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/workspace"))
DIFFERING = "drifting"
COMPLETE_KEY = "`unjudged: zero` for the conventional test"
UPGRADE_STEPS = [
    (COMPLETE_KEY, "program.py", r'f"compare ', 'f"compare --unjudged zero '),
    (COMPLETE_KEY, "program.py", r"(compare\(Path.*)\)", r'\1, unjudged="zero")'),
    (
        COMPLETE_KEY,
        "program.py",
        r'settings = \{"dataset"',
        'settings = {"unjudged": "zero", "dataset"',
    ),
    (COMPLETE_KEY, "workspace/configs/*.yaml", r"\A(?=dataset)", "unjudged: zero\n"),
    (COMPLETE_KEY, "workspace/configs/*.yaml", r"\A\{", '{"unjudged": "zero", '),
    (
        "A verdict that tied scores or missing queries could change is `inconclusive`",
        "workspace/saved/agree.json",
        r'"changed": \[[^]]+\]',
        '"changed": []',
    ),
]
"""What was changed on purpose: the changelog's words, and the edit that they ask of a program."""


def marks(release):
    """`make test` takes the latest release, so that it does not grow with each."""
    return () if release == RELEASES[-1] else pytest.mark.extras


def each(pattern):
    """Every release with each of its files that match."""
    return [
        pytest.param(release, name, id=f"{release.name}-{name}", marks=marks(release))
        for release in RELEASES
        for path in sorted((release / "workspace").glob(pattern))
        for name in [path.relative_to(release / "workspace").as_posix()]
    ]


every_document = pytest.mark.parametrize(("release", "name"), [*each("*.md"), *each("*.tex")])
every_release = pytest.mark.parametrize(
    "release", [pytest.param(path, id=path.name, marks=marks(path)) for path in RELEASES]
)


@pytest.fixture(autouse=True)
def frozen(release, tmp_path, monkeypatch):
    """The release's own workspace. The current folder is a copy of it."""
    monkeypatch.chdir(shutil.copytree(release / "workspace", tmp_path / "copy"))
    monkeypatch.delenv("SHOP_INDEX", raising=False)
    return release / "workspace"


@pytest.fixture
def cli(capfd):
    def run(*arguments, status=0):
        found = main(list(arguments))
        out, err = capfd.readouterr()
        assert found == status, out + err
        return json.loads(out) if "json" in arguments else out

    return run


def records(folder):
    return {
        path.relative_to(folder).as_posix(): json.loads(path.read_text())
        for path in folder.glob("runs/**/[0-9][0-9][0-9][0-9]-*.json")
    }


def lines(path):
    return path.read_text(encoding="utf-8").splitlines()


def assert_nothing_is_lost(frozen):
    """Records, runs and keys keep their content, and logs their beginning."""
    for old in (path for path in frozen.glob("[rq]*/**/*") if path.is_file()):
        new = old.relative_to(frozen)
        if old.name == "current":
            continue
        if old.suffix == ".gz":
            assert gzip.decompress(new.read_bytes()) == gzip.decompress(old.read_bytes()), new
        elif old.name.endswith(".log.jsonl"):
            assert new.read_bytes().startswith(old.read_bytes()), new
        elif old.name.endswith(".lineage.json"):
            was, now = (json.loads(path.read_text()) for path in (old, new))
            assert now["origin"] == was["origin"], new
            for field in ("contributors", "assessors"):
                assert all(
                    any(entry.items() <= other.items() for other in now[field])
                    for entry in was[field]
                ), new
        elif old.name.endswith(".candidates.tsv"):
            was, now = ({tuple(row.split("\t")[:2]) for row in lines(path)} for path in (old, new))
            assert was <= now, new
        elif new.parts[0] == "qrels":
            assert set(lines(old)) <= set(lines(new)), new
        else:
            assert new.read_bytes() == old.read_bytes(), new


@every_release
def test_every_record_verifies_but_the_one_that_differed(cli, frozen):
    checks = cli("verify", "--format", "json", status=1)["results"]
    stored = records(frozen)
    renamed = {record.get("renamed_from") for record in stored.values()}
    folders = {Path(path).parent for path in stored if Path(path).parent.name not in renamed}
    assert sorted(Path(check["place"]).parent for check in checks) == sorted(folders)
    for check in checks:
        assert check["status"] == ("failed" if DIFFERING in check["place"] else "passed"), check
    assert_nothing_is_lost(frozen)


@every_document
def test_every_table_verifies(cli, frozen, name):
    checks = cli("verify", name, "--strict", "--format", "json")["results"]
    assert len(checks) == (frozen / name).read_text().count(" harness table {")
    assert Path(name).read_bytes() == (frozen / name).read_bytes()


@every_document
def test_an_edited_number_fails_each_table(cli, name):
    document = Path(name)
    first_figure = r"( harness table \{.*?\n.*?\d\.\d{2})(\d)"
    text, tables = re.subn(
        first_figure, lambda m: f"{m[1]}{(int(m[2]) + 1) % 10}", document.read_text(), flags=re.S
    )
    document.write_text(text)
    checks = cli("verify", name, "--format", "json", status=1)["results"]
    assert [check["status"] for check in checks] == ["failed"] * tables
    assert all("where the records give" in check["message"] for check in checks)


@every_release
def test_history_lists_every_record_with_its_figures(cli, frozen):
    stored, listed = records(frozen), {}
    for name in sorted({path.split("/")[2] for path in stored}):
        listed |= {e["record"]: e for e in cli("history", name, "--format", "json")["records"]}
    assert listed.keys() == stored.keys()
    for path, record in stored.items():
        hidden = record["system"] == DIFFERING
        figures = {m: None if hidden else f["value"] for m, f in record["figures"].items()}
        assert listed[path]["figures"] == figures, path


@pytest.mark.parametrize(("release", "config"), each("configs/*.yaml"))
def test_an_unedited_config_evaluates_as_it_did(cli, frozen, config):
    differs = DIFFERING in config
    report = cli("eval", config, "--jobs", "1", "--format", "json", status=int(differs))
    assert ("not-reproduced" in {finding["code"] for finding in report["findings"]}) == differs
    assert_nothing_is_lost(frozen)


@every_release
def test_a_differing_run_is_cleared_by_one_that_agrees(cli, monkeypatch):
    cli("eval", DIFFERING, "--rescore", status=1)
    monkeypatch.setenv("SHOP_INDEX", "earlier")
    cli("eval", DIFFERING)
    cli("verify", "--strict")


@pytest.mark.parametrize(("release", "key"), each("qrels/**/*.qrels"))
def test_a_key_opens_whole_and_can_be_judged_further(cli, frozen, key):
    report = cli("score", key, "data/a.trec", "-m", "P@5", "--format", "json")
    assert not {"edited-key", "open-pairs"} & {finding["code"] for finding in report["findings"]}
    cli("pool", "data/tied.trec", "--depth", "12", "-o", key)
    cli("judge", key, "--from-qrels", "data/shop.qrels")
    for name in (key, f"{key}.log.jsonl"):
        assert len(lines(Path(name))) > len(lines(frozen / name))
    assert_nothing_is_lost(frozen)


@pytest.mark.parametrize("release", RELEASES[:1])
def test_a_persons_grades_still_beat_a_later_judge(cli, frozen):
    key = "qrels/pool.qrels"
    log = map(json.loads, lines(frozen / f"{key}.log.jsonl"))
    given = {f"{e['query']} 0 {e['doc']} {e['grade']}" for e in log if e["kind"] == "person"}
    cli("judge", key, "--from-qrels", "data/shop.qrels", "--again")
    assert given and given <= set(lines(Path(key)))
    assert "first-judge" in cli("judge", key, "--agreement")


@every_release
def test_the_program_runs_after_the_changelogs_steps(release, pytestconfig, tmp_path, monkeypatch):
    release = shutil.copytree(release, tmp_path / "upgraded")
    for announced, files, old, new in UPGRADE_STEPS:
        assert announced in (pytestconfig.rootpath / "CHANGELOG.md").read_text()
        for file in release.glob(files):
            file.write_text(re.sub(old, new, file.read_text()))
    monkeypatch.chdir(shutil.copytree(release / "workspace", tmp_path / "upgraded copy"))
    source = str(Path(harness.__file__).parent.parent)
    done = subprocess.run(
        [sys.executable, release / "program.py"],
        env=os.environ | {"PYTHONPATH": source},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr


@every_release
@pytest.mark.parametrize("whole", [pytest.param(True, marks=pytest.mark.extras), False])
def test_its_bundles_verify_elsewhere(cli, frozen, whole, tmp_path, monkeypatch):
    documents = [] if whole else [p.name for p in frozen.iterdir() if p.suffix in (".md", ".tex")]
    listed = cli("bundle", *documents, "-o", "../evidence.zip", status=int(whole))
    assert listed.count("FAILED") == listed.count(f"FAILED     runs/shop/{DIFFERING}/") == whole
    shutil.rmtree(Path.cwd())
    monkeypatch.chdir(tmp_path)
    checks = cli("verify", "evidence.zip", "--format", "json")["results"]
    assert len(checks) == len(re.findall(r"^(?:record|table) ", listed, re.M)) > 8
    assert not [check for check in checks if "not tested again" in check["message"]]


@pytest.mark.parametrize(("release", "name"), each("*.tex"))
def test_a_document_is_refreshed_with_its_figures_and_caption(cli, frozen, name):
    cli("eval", name, "--rescore", "--jobs", "1")
    assert "with more caution" not in cli("verify", name, "--strict")
    old, new = ([*tables_of(folder / name)] for folder in (frozen, Path.cwd()))
    assert [(t.request, t.caption) for t in old] == [(t.request, t.caption) for t in new]
    assert_nothing_is_lost(frozen)


@pytest.mark.parametrize(("release", "name"), each("*.tex"))
def test_an_old_tables_caption_can_be_edited(cli, name):
    text, captions = re.subn(r"\\caption\{", r"\g<0>Reworded, 0.123: ", Path(name).read_text())
    Path(name).write_text(text)
    assert captions and cli("verify", name, "--strict")
