import faulthandler
import gc
import json
import os
import shutil
import signal
import sys
import tarfile
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import dedent

import jnius_config
import pytest
from hypothesis import settings

from harness.cli.main import main
from tests.lab import Lab

ROOT = Path(__file__).parent.parent
DATA = ROOT.parent / "shared" / "data"
LOCAL_COLLECTIONS = DATA / "ir_datasets"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# As on most machines. Otherwise every worker and child process compiles our modules anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
# OpenBLAS's idle threads spin, on cores that other workers need.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
# On small indexes, Java's optimising compiler takes more time than it saves.
jnius_config.add_options("-XX:TieredStopAtLevel=1")

# A child inherits the signals that `nohup` or a shell's `&` ignores, but not a handler.
for stop in (each for each in signal.Signals if each.name in ("SIGHUP", "SIGINT")):
    if signal.getsignal(stop) == signal.SIG_IGN:
        signal.signal(stop, lambda *_: None)


def pytest_configure(config):
    """No test reads or fills the user's caches, except the model hub's.

    Not a fixture: ir_datasets fixes its folder on import, which can be as tests are collected.
    """
    scratch = TemporaryDirectory()
    config.add_cleanup(scratch.cleanup)
    if not hasattr(config, "workerinput"):  # Workers inherit it, and so embed the films once.
        os.environ["HARNESS_CACHE"] = str(Path(scratch.name, "cache"))
    if LOCAL_COLLECTIONS.is_dir():
        # ir_datasets writes beside its downloads, so it gets links in a writable folder.
        home = Path(scratch.name, "ir_datasets")
        for file in (f for f in LOCAL_COLLECTIONS.rglob("*") if f.is_file()):
            link = home / file.relative_to(LOCAL_COLLECTIONS)
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(file)
        os.environ["IR_DATASETS_HOME"] = str(home)


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Libraries and tests live until exit, so they need not be searched for garbage."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.set_threshold(20_000)
        gc.enable()


def pytest_itemcollected(item):
    if "chromium" in item.fixturenames:
        item.add_marker("extras")


@pytest.hookimpl(trylast=True)
def pytest_exception_interact(node):
    """pytest lifts the time limit when a test fails, though its fixtures have yet to end."""
    limit = float(node.config.getini("faulthandler_timeout"))
    faulthandler.dump_traceback_later(limit, file=os.dup(2), exit=True)


@pytest.fixture(scope="session")
def collection():
    """Gives an ir_datasets id back once its judgments are at hand, or skips with the reason."""

    def require(name):
        import ir_datasets

        try:
            next(iter(ir_datasets.load(name).qrels_iter()))
        except Exception as error:
            pytest.skip(f"{name} could not be downloaded: {error}")
        return name

    return require


@pytest.fixture(scope="session")
def dl21(tmp_path_factory):
    """The passage task of TREC Deep Learning 2021: `qrels.txt`, `runs/` and `models/`."""
    archive = DATA / "trec-dl-2021.tar.xz"
    if not archive.is_file():
        pytest.skip("the official runs of TREC DL 2021 are not at hand")
    folder = tmp_path_factory.mktemp("dl21")
    with tarfile.open(archive) as files:
        files.extractall(folder, filter="data")
    return next(folder.rglob("qrels.txt")).parent


@pytest.fixture(scope="session")
def chromium():
    """A real browser, through Playwright."""
    from playwright.sync_api import sync_playwright

    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "needs Chromium: `apt-get install chromium`, or set CHROMIUM to a Chrome binary"
        )
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-quic"])
        yield browser
        browser.close()


@pytest.fixture(scope="session")
def firefox():
    """A second engine, as a Selenium driver, for tests marked `extras`. It has no DNS."""
    from selenium.webdriver import Firefox, FirefoxOptions, FirefoxService

    programs = ROOT / ".tools" / "firefox" / "bin"
    if not programs.is_dir():
        pytest.fail("Firefox is not installed; run `make test-extras`")
    options = FirefoxOptions()
    options.binary_location = str(programs / "FirefoxApp" / "firefox")
    options.add_argument("--headless")
    # geckodriver's profile already turns off telemetry and updates.
    options.set_preference("network.dns.disabled", True)
    options.set_preference("network.proxy.type", 0)
    # Given the driver's path, Selenium does not start its manager, which would download one.
    with Firefox(options, FirefoxService(str(programs / "geckodriver"))) as driver:
        yield driver


@dataclass
class Output:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)


class Workspace:
    """An empty current folder, and the command line run in it."""

    def __init__(self, path, capture):
        self.path, self._capture = path, capture

    def write(self, name, text):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(dedent(text).lstrip("\n"), encoding="utf-8")
        return file

    def __call__(self, *arguments):
        self._capture.readouterr()
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as exit_:
            status = exit_.code
        return Output(status, *self._capture.readouterr())


@pytest.fixture
def workspace(tmp_path, monkeypatch, capfd):
    path = tmp_path / "workspace"
    path.mkdir()
    monkeypatch.chdir(path)
    return Workspace(path, capfd)


@pytest.fixture
def lab(workspace):
    return Lab(workspace)
