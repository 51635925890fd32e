import os
import random
import resource
import shutil
import subprocess
import sys

import pytest

from tests.lab import values

# Forks, so that fifty evals pay for their imports once. Each is killed at the nth file event.
KILLER = """
import os, signal, sys
import harness.cli.evaluate, harness.systems.external.python, harness.systems.fusion
from harness.cli.main import main

for line in sys.stdin:
    if (child := os.fork()) == 0:
        left = [int(line)]
        def count(event, arguments):
            writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
            if event in ("os.rename", "os.remove") or (writes and arguments[0] != "calls.log"):
                left[0] -= 1
                if left[0] == 0:
                    os.kill(os.getpid(), signal.SIGKILL)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        sys.addaudithook(count)
        main(["eval", "fused"])
        os.write(2, b"%d\\n" % (int(line) - left[0]))
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""


@pytest.mark.extras
def test_fifty_kills_leave_a_workspace_that_verifies_and_evaluates(lab):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", KILLER], text=True, **pipes) as killer:

        def eval_until(event):
            shutil.rmtree("runs", ignore_errors=True)
            print(event, file=killer.stdin, flush=True)
            return int(killer.stdout.readline())

        for _ in range(2):  # The first also writes bytecode, and so has more events.
            assert eval_until(10**6) == 0
            events = int(killer.stderr.readline())
        expected = values(lab.eval("fused"))
        moments = [*range(1, events + 1)] * (1 + 49 // events)
        for moment in random.Random(3).sample(moments, 50):
            assert eval_until(moment) == -9
            assert lab.run("verify").status == 0, moment
            output = lab.eval("fused")
            assert (output.status, values(output)) == (0, expected), moment
            assert not list(lab.path.rglob("*.tmp"))


@pytest.mark.extras
def test_two_evals_at_once_make_one_record(lab):
    slow = {**os.environ, "LAB_DELAY": "0.05"}
    processes = [lab.start("eval", "fused", env=slow) for _ in range(2)]
    for process in processes:
        _, errors = process.communicate()
        assert process.returncode == 0, errors
    assert [len(lab.records(name)) for name in ("mine", "other", "fused")] == [1, 1, 1]
    assert lab.run("verify").status == 0


@pytest.mark.parametrize("room", [300, 1400])
def test_a_full_disk_is_an_error_that_leaves_nothing_half_written(lab, room):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    process = lab.start(
        "eval", "mine", preexec_fn=limit, env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}
    )
    _, errors = process.communicate()
    assert (process.returncode, "Traceback" in errors) == (2, False)
    assert "too large" in errors
    assert lab.records("mine") == list(lab.path.rglob("*.tmp")) == []
    assert lab.state("mine") == ("recorded", 0)
