"""The lean install and the workflow, with the commands that the docs give."""

import os
import re
import shutil
import subprocess
import sys

import pytest
import yaml

from tests.conftest import ROOT
from tests.pages import examples

pytestmark = pytest.mark.extras

GIT = "git -c user.name=t -c user.email=t@example.invalid"
CONFIG = """dataset: films
system: {type: bm25, depth: %d}
gates: ["nDCG@10 >= baseline - 0.01"]
baseline: git:main
"""


@pytest.fixture
def shell(tmp_path):
    """Runs a command with uv at hand, in a new and active environment."""
    uv = shutil.which("uv", path=f"{ROOT / '.tools/uv/bin'}{os.pathsep}{os.environ['PATH']}")
    if uv is None:
        pytest.skip("needs uv, which any make target installs")
    home = tmp_path / "environment"
    subprocess.run([uv, "venv", "--quiet", "--python", sys.executable, home], check=True)
    (home / "bin" / "uv").symlink_to(uv)
    given = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    given |= {"VIRTUAL_ENV": str(home), "PATH": f"{home / 'bin'}{os.pathsep}{given['PATH']}"}
    given |= {"UV_SYSTEM_CERTS": "1", "UV_CONSTRAINT": str(ROOT / "requirements.lock")}

    def run(command, folder=tmp_path, status=0, **variables):
        options = {"cwd": folder, "env": given | variables, "capture_output": True, "text": True}
        done = subprocess.run(["bash", "-ec", command], **options)
        assert done.returncode == status, f"{command}\n{done.stdout}{done.stderr}"
        return done.stdout

    return run


def test_one_line_installs_a_wheel_without_torch_that_gives_the_readmes_table(shell, tmp_path):
    shell(f"{sys.executable} -m hatchling build -t wheel -d {tmp_path}", ROOT)
    (line,) = examples("install.md", "--config-file")
    shell(line, HARNESS=str(next(tmp_path.glob("*.whl"))))
    installed = {line.split("=")[0].split()[0] for line in shell("uv pip freeze").splitlines()}
    assert {"harness", "pyserini"} <= installed and not {"torch", "transformers"} & installed
    table = shell("harness init && harness eval configs/rrf.yaml --format markdown")
    rows = re.findall(r"^\| (?:bm25|dense|rrf) \| [\d*].*", table, re.M)
    assert len(rows) == 3 and all(row in (ROOT / "README.md").read_text() for row in rows)


def test_the_workflow_installs_from_git_and_fails_a_worse_search(shell, tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("needs a clone of harness to install from")
    (workflow,) = map(yaml.safe_load, examples("quickstart.md", "runs-on"))
    install, fetch, gate = (s["run"] for s in workflow["jobs"]["gate"]["steps"] if "run" in s)
    commit = shell("git rev-parse HEAD", ROOT).strip()
    shell(install, HARNESS=f"git+{ROOT.as_uri()}@{commit}")
    assert "torch" not in shell("uv pip freeze")

    config = tmp_path / "origin" / "configs" / "search.yaml"
    config.parent.mkdir(parents=True)
    config.write_text(CONFIG % 100)
    start = f"git init -b main; {GIT} commit --allow-empty -m Start; harness eval search"
    shell(start, tmp_path / "origin", status=1)  # A first record has no baseline.
    shell(f"git add .; {GIT} commit -m Record; git switch -c worse", tmp_path / "origin")
    config.write_text(CONFIG % 2)
    shell(f"{GIT} commit -am Worse", tmp_path / "origin")
    shell(f"git clone --depth=1 {(tmp_path / 'origin').as_uri()} checkout")

    summary = tmp_path / "summary.md"
    shell(fetch, tmp_path / "checkout")
    shell(gate, tmp_path / "checkout", status=1, GITHUB_STEP_SUMMARY=str(summary))
    assert "| git:main | **0.3645" in summary.read_text()
