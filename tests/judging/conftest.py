from threading import Thread

import pytest

from harness.judging.page.server import PageServer
from tests.built import built_once
from tests.judging.pages import KEY, launch, sit
from tests.judging.shop import done, open_shop


@pytest.fixture
def shop(workspace):
    open_shop(workspace)
    return workspace


@built_once
def pool(shop):
    done(shop, "pool", "a.trec", "b.trec", "--depth", 5, "--dataset", "a.yaml", "-o", "k.qrels")


@pytest.fixture
def pooled(shop):
    """k.qrels holds 18 open pairs: for each query d00 to d04, and d36 to d39."""
    pool(shop)
    return shop


@built_once
def judge(pooled):
    done(pooled, "judge", "k.qrels", "--from-qrels", "truth.qrels")


@pytest.fixture
def judged(pooled):
    judge(pooled)
    return pooled


@pytest.fixture
def tab(chromium):
    """Opens an address in a new tab."""
    pages = []

    def opened(url, **device):
        pages.append(chromium.new_page(**device))
        pages[-1].goto(url)
        pages[-1].wait_for_selector("article:visible")
        return pages[-1]

    yield opened
    for page in pages:
        page.close()


@pytest.fixture
def start():
    """Starts the real command, and gives its process and address."""
    processes = []

    def started(*arguments):
        process, url = launch(*(arguments or ("judge", KEY, "--name", "ana")))
        processes.append(process)
        return process, url

    yield started
    for process in processes:
        process.kill()
        process.wait()
        process.stdout.close()


@pytest.fixture
def serve():
    """Serves a session from this process, which is quicker."""
    running = []

    def served(*arguments, **options):
        server = PageServer(sit(*arguments, **options), 0)
        running.append((server, Thread(target=server.serve_forever, args=[0.01])))
        running[-1][1].start()
        return server

    yield served
    for server, thread in running:
        server.shutdown()
        thread.join()
        server.server_close()
