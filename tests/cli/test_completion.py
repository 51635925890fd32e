"""Tab, pressed in real shells on a terminal."""

import os
import pty
import select
import shutil
import subprocess

import pytest

# How each shell starts without the user's files, and how it loads the script.
SHELLS = {
    "bash": ("--norc", ". ./script"),
    "zsh": ("-f", 'autoload -Uz compinit; compinit -u -D; eval "$(<script)"'),
    "fish": ("--no-config", "source script"),
}
COMPLETED = {
    "imp\t": "import-log",
    "score --relev\t": "score|--relevance-level",
    "compare --format ju\t": "compare|--format|junit",
    "eval rrf --unjudged z\t": "eval|rrf|--unjudged|zero",
    "explain circ\t": "explain|circular-key",
    "score key\t my\t": "score|key.qrels|my run.trec",
    "score key.qrels a -m AP --sort my\t": "score|key.qrels|a|-m|AP|--sort|my run.trec",
    "verify a b ke\t --str\t": "verify|a|b|key.qrels|--strict",
    "pool conf\tr\t -o ke\t": "pool|configs/rrf.yaml|-o|key.qrels",
    "judge k --from-qrels ke\t": "judge|k|--from-qrels|key.qrels",
}


def typed(command, lines, folder):
    """Types each line once the shell has made the file `done` for the one before."""
    ours, theirs = pty.openpty()
    variables = {"PATH": os.environ["PATH"], "HOME": str(folder.parent), "TERM": "dumb"}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    shell = subprocess.Popen(["setsid", "--ctty", *command], cwd=folder, env=variables, **streams)
    try:
        for line in lines:
            os.write(ours, f"{line}\r".encode())
            screen = b""
            for _ in range(1000):
                if (folder / "done").exists():
                    break
                if select.select([ours], [], [], 0.03)[0]:
                    screen += os.read(ours, 65536)
            assert (folder / "done").exists(), screen.decode()
            (folder / "done").unlink()
    finally:
        shell.kill()
        shell.wait()
        os.close(ours)
        os.close(theirs)


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_commands_flags_choices_files_and_findings(workspace, shell):
    if not (shutil.which(shell) and shutil.which("setsid")):
        pytest.skip(f"needs {shell} and setsid")
    for name in "key.qrels", "my run.trec", "configs/rrf.yaml":
        workspace.write(name, "")
    workspace.write("script", workspace("completion", shell).out)
    # In harness's place stands a program that writes down its arguments.
    program = workspace.write("bin/harness", '#!/bin/sh\nIFS="|"; echo "$*" >> said; : > done\n')
    program.chmod(0o755)
    bare, load = SHELLS[shell]
    start = f'export PATH="$PWD/bin:$PATH"; {load}; touch done'
    typed([shell, bare, "-i"], [start, *(f"harness {keys}" for keys in COMPLETED)], workspace.path)
    assert (workspace.path / "said").read_text().splitlines() == list(COMPLETED.values())
