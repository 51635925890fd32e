"""The package on the plug-ins page, built as a wheel and unpacked into a folder of its own."""

import json
import os
import subprocess
import sys
import zipfile

import pytest

from tests.conftest import Output
from tests.pages import examples, run_page

FILES = {
    "pyproject.toml": "[project]",
    "tiny/__init__.py": "class Overlap",
    "tiny/few_queries.py": "def check",
}
JUDGED_BY_TITLE = """
    dataset: films
    system: {type: overlap}
    qrels: {pool: {of: [{type: overlap}], depth: 3}, judge: {type: title}}
    measures: [P@3]
"""


class Installed:
    """The command line in a process that has the package on its path."""

    def __init__(self, workspace):
        self.write, self.path, self.site = workspace.write, workspace.path, workspace.path.parent
        for name, mark in FILES.items():
            self.write(f"tiny/{name}", *examples("plugins.md", mark))
        self.write("overlap.yaml", *examples("plugins.md", "dataset: films"))
        build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", self.site]
        subprocess.run(build, cwd=self.path / "tiny", check=True, capture_output=True)
        zipfile.ZipFile(next(self.site.glob("*.whl"))).extractall(self.site)

    def __call__(self, *arguments):
        path = os.pathsep.join([str(self.site), *filter(None, [os.environ.get("PYTHONPATH")])])
        done = subprocess.run(
            [sys.executable, "-m", "harness", *arguments],
            env=os.environ | {"PYTHONPATH": path, "PYTHONDONTWRITEBYTECODE": "1"},
            capture_output=True,
            text=True,
        )
        return Output(done.returncode, done.stdout, done.stderr)

    def edit(self, name, old, new):
        file = next(self.site.glob(name))
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new))

    def record(self, system):
        return json.loads(max((self.path / "runs").rglob(f"{system}/*.json")).read_text())


@pytest.fixture
def tiny(workspace):
    return Installed(workspace)


def test_an_added_system_measure_and_check_work_from_a_config_and_are_recorded(tiny, workspace):
    evaluated, explained = run_page("plugins.md", tiny)
    assert "few-queries" in evaluated.out and "too few queries" in explained.out
    record = tiny.record("overlap")
    assert record["made_from"]["environment"]["tiny"] == "1.2.0"
    assert record["figures"]["nDCG@10"]["value"] < record["figures"]["Depth@10"]["value"] < 1
    assert tiny("verify").status == 0
    without = workspace("eval", "overlap.yaml")
    assert without.status == 2 and "unknown measure 'Depth@10'" in without.err


def test_a_new_version_that_ranks_otherwise_is_run_and_named(tiny):
    assert tiny("eval", "overlap.yaml").status == 0
    tiny.edit("tiny/__init__.py", "-hit[1]", "hit[1]")
    tiny.edit("tiny-*/METADATA", "1.2.0", "1.3.0")
    done = tiny("eval", "overlap.yaml")
    assert done.status == 1 and "1.2.0 → 1.3.0" in done.out


def test_an_added_judge_grades_a_pool(tiny):
    tiny.write("pooled.yaml", JUDGED_BY_TITLE)
    figure = tiny("eval", "pooled.yaml", "--format", "json").json["results"][0]["figures"]["P@3"]
    assert 0 < figure["value"] < 1


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("tiny/__init__.py", "import harness", "import absent", "of tiny 1.2.0 cannot be loaded"),
        (
            "tiny/__init__.py",
            "Depth(harness.Measure)",
            "Depth",
            "not a subclass of harness.Measure",
        ),
        ("tiny/__init__.py", 'family = "Depth"', 'family = "D"', "must set family = 'Depth'"),
        ("tiny/__init__.py", "else 0", "else float('nan')", "Depth@1 came out as nan"),
        ("tiny/few_queries.py", "def check", "def other", "with CODE = 'few-queries' and a check"),
    ],
)
def test_a_faulty_plug_in_is_named(tiny, file, old, new, message):
    tiny.write("key", "q 0 a 1\n")
    tiny.write("run", "q Q0 b 1 1 t\n")
    tiny.edit(file, old, new)
    done = tiny("score", "key", "run", "-m", "Depth@1")
    assert done.status == 2 and message in done.err and "Traceback" not in done.err


def test_a_package_is_not_imported_unless_it_is_named_or_has_a_check(tiny):
    tiny.write("key", "q 0 a 1\n")
    tiny.write("run", "q Q0 a 1 1 t\n")
    tiny.edit("tiny-*/entry_points.txt", "harness.checks", "others")
    tiny.edit("tiny/__init__.py", "import harness", "import absent")
    assert tiny("score", "key", "run").status == 0
    assert "did you mean 'Depth'?" in tiny("score", "key", "run", "-m", "Dept@5").err


def test_a_file_that_a_plug_in_leaves_open_is_written_in_full(tiny):
    tiny.write("key", "q 0 a 1\n")
    tiny.write("run", "q Q0 a 1 1 t\n")
    opened = "log = open('log', 'w')\nlog.write('loaded')\ndef check"
    tiny.edit("tiny/few_queries.py", "def check", opened)
    assert tiny("score", "key", "run").status == 0
    assert (tiny.path / "log").read_text() == "loaded"
