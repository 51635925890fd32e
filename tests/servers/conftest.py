"""Real search servers on loopback, from the conda prefix in HARNESS_SERVERS."""

import os
import pwd
import shutil
import socket
import stat
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import pytest

from tests.servers.catalogue import DOCUMENTS, MASTER_KEY

START_LIMIT = 300


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def _prefix(program):
    prefix = Path(os.environ.get("HARNESS_SERVERS", "")).resolve()
    if not (prefix / "bin" / program).exists():
        pytest.fail(f"no bin/{program} under HARNESS_SERVERS; run `make test-extras`")
    return prefix


def _free_ports(n):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(n)]
    ports = [held.getsockname()[1] for held in sockets]
    for held in sockets:
        held.close()
    return ports


def _wait_for(condition, what):
    deadline = time.monotonic() + START_LIMIT
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if condition():
                return
        time.sleep(0.2)
    pytest.fail(f"no {what} within {START_LIMIT} s")


@contextmanager
def _serving(argv, folder, port, health, headers=None, **options):
    log = folder / "server.log"
    with log.open("wb") as output:
        process = subprocess.Popen(argv, cwd=folder, stdout=output, stderr=output, **options)
    address = f"http://127.0.0.1:{port}"
    try:
        with httpx.Client(base_url=address, headers=headers, timeout=90, trust_env=False) as admin:

            def is_up():
                assert process.poll() is None, log.read_text()[-4000:]
                return admin.get(health).is_success

            _wait_for(is_up, f"answer from {argv[0]}")
            yield admin
    finally:
        process.kill()
        process.wait()


def _readable_by_all(prefix, folder):
    """The prefix itself, or a copy when it lies under a private folder such as /root."""
    if all(place.stat().st_mode & stat.S_IXOTH for place in (prefix, *prefix.parents)):
        return prefix
    return Path(shutil.copytree(prefix, folder / "prefix", symlinks=True))


@pytest.fixture(scope="session")
def opensearch():
    """A client for a server that holds the catalogue in the two-shard index `products`."""
    prefix, (port, transport_port) = _prefix("opensearch"), _free_ports(2)
    # Not pytest's own folder, which only its owner can enter.
    with TemporaryDirectory(prefix="opensearch-") as name:
        folder, account = Path(name), {}
        if os.geteuid() == 0:
            # OpenSearch does not run as root.
            nobody = pwd.getpwnam("nobody")
            account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            prefix = _readable_by_all(prefix, folder)
        home = Path(shutil.copytree(prefix / "libexec" / "opensearch", folder / "home"))
        (home / "plugins").mkdir(exist_ok=True)
        for path in (folder, home, *home.rglob("*")) if account else ():
            os.chown(path, account["user"], account["group"])
        settings = {
            "network.host": "127.0.0.1",
            "http.port": port,
            "transport.port": transport_port,
            "discovery.type": "single-node",
            "cluster.routing.allocation.disk.threshold_enabled": "false",
        }
        argv = [home / "bin" / "opensearch", *(f"-E{k}={v}" for k, v in settings.items())]
        environment = {
            "PATH": os.defpath,
            "OPENSEARCH_JAVA_HOME": str(prefix / "lib" / "jvm"),
            "OPENSEARCH_JAVA_OPTS": "-Xms512m -Xmx512m -XX:TieredStopAtLevel=1",
            "OPENSEARCH_TMPDIR": name,
        }
        with _serving(argv, folder, port, "/_cluster/health", env=environment, **account) as admin:
            shards = {"number_of_shards": 2, "number_of_replicas": 0}
            admin.put("/products", json={"settings": shards}).raise_for_status()
            for document in DOCUMENTS:
                admin.put(f"/products/_doc/{document['id']}", json=document).raise_for_status()
            admin.post("/products/_refresh").raise_for_status()
            yield admin


@pytest.fixture(scope="session")
def meilisearch(tmp_path_factory):
    """The same, with a second index, `capped`, whose maxTotalHits is 5."""
    program, (port,) = _prefix("meilisearch") / "bin" / "meilisearch", _free_ports(1)
    argv = [program, "--http-addr", f"127.0.0.1:{port}", "--no-analytics"]
    folder, headers = tmp_path_factory.mktemp("meili"), {"Authorization": f"Bearer {MASTER_KEY}"}
    environment = {"MEILI_MASTER_KEY": MASTER_KEY}
    with _serving(argv, folder, port, "/health", headers, env=environment) as admin:
        for index in ("products", "capped"):
            admin.post(f"/indexes/{index}/documents", json=DOCUMENTS).raise_for_status()
        admin.patch("/indexes/capped/settings/pagination", json={"maxTotalHits": 5})
        admin.patch("/indexes/products/settings", json={"filterableAttributes": ["title"]})

        def is_indexed():
            return [task["status"] for task in admin.get("/tasks").json()["results"]] == [
                "succeeded"
            ] * 4

        _wait_for(is_indexed, "index")
        yield admin


@pytest.fixture(scope="module")
def chat_model(tmp_path_factory):
    """The settings for the smallest chat model that can follow the built-in prompts."""
    model, (port,) = "HuggingFaceTB/SmolLM2-360M-Instruct", _free_ports(1)
    argv = [Path(sys.executable).with_name("transformers"), "serve", model, "--dtype", "float32"]
    argv += ["--host", "127.0.0.1", "--port", str(port)]
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    with _serving(argv, tmp_path_factory.mktemp("chat"), port, "/health", env=environment) as admin:
        url = str(admin.base_url.join("/v1"))
        yield {"type": "model", "url": url, "model": model, "max_tokens": 60, "concurrency": 1}
