"""The judging page, served in this process or by the real command."""

import re
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import expect

from harness.core.key import Assessor
from harness.judging.page.session import JudgingSession
from harness.judging.people import AllPairs, OpenPairs
from harness.judging.store import stored
from tests.judging.shop import QUERIES

KEY = Path("k.qrels")
expect.set_options(timeout=30_000)


def sit(name="ana", again=False, image=None):
    store, person = stored(KEY), Assessor("person", name)
    assignment = AllPairs.resumed(store, person) if again else OpenPairs(person)
    return JudgingSession(KEY, store.dataset_spec().open(), assignment, image)


def give(sitting, grade):
    """Grades the next pair, and says which it was."""
    shown = sitting.view()["item"]["pair"]
    pair = sitting.work.first.ids
    sitting.grade(shown, grade)
    return pair


def launch(*arguments):
    command = [sys.executable, "-m", "harness", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    return process, re.search(r"http\S+", process.stdout.readline())[0]


def press(page, key, judged):
    with page.expect_response("**/act"):
        page.keyboard.press(key)
    expect(page.locator("#waiting")).to_be_hidden()
    expect(page.locator("#progress")).to_contain_text(f"{judged} of ")


def showing(page):
    page.wait_for_selector("#document")
    query = next(q for q, text in QUERIES.items() if text == page.inner_text("#query"))
    return query, f"d{int(page.inner_text('#title').split()[1]):02}"
