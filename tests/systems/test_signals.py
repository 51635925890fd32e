import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from select import select
from threading import Event

import pytest

from tests.corpora import corpus
from tests.loopback import numbered
from tests.systems.remote.conftest import server  # noqa: F401

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")

DATA = "dataset: {documents: docs.jsonl, queries: queries.json}\nqrels: key.qrels\n"
EVAL = "import sys; from harness.cli.main import main; sys.exit(main())"


@contextmanager
def evaluating(workspace, config, *flags):
    corpus(workspace, {"a": "x"}, numbered(200))
    workspace.write("key.qrels", "q0 0 a 1\n")
    workspace.write("c.yaml", DATA + config)
    with subprocess.Popen(
        [sys.executable, "-c", EVAL, "eval", "c.yaml", *flags], stderr=subprocess.DEVNULL
    ) as harness:
        try:
            yield harness
        finally:
            harness.kill()


def test_ctrl_c_stops_two_systems_that_run_side_by_side(workspace, server):  # noqa: F811
    both = Event()

    def respond(received):
        if server.busy == 2:
            both.set()
        server.hang(received)

    server.respond = respond
    http = f"{{type: http, url: '{server.url}/NAME?q={{id}}', name: NAME, concurrency: 1}}"
    systems = ", ".join(http.replace("NAME", name) for name in "ab")
    with evaluating(workspace, f"systems: [{systems}]", "--jobs", "2") as harness:
        assert both.wait(120)
        harness.send_signal(signal.SIGINT)
        assert harness.wait(25) == 130
    assert len(server.received) == 2


def test_a_command_and_its_children_end_when_harness_is_terminated(workspace):
    os.mkfifo("alive")
    workspace.write("slow.sh", "read query; exec 3> alive; sleep 100 & wait")
    config = "system: {type: command, command: [sh, slow.sh]}"
    with evaluating(workspace, config) as harness, Path("alive").open("rb") as alive:
        harness.terminate()
        # The pipe ends when the last process that holds it does.
        assert select([alive], [], [], 60)[0]
