import pytest

from tests.pages import run_page


@pytest.mark.parametrize(("page", "row"), [("datasets.md", "mine"), ("systems.md", "recent")])
def test_the_page_runs_as_written(workspace, page, row):
    assert row in run_page(page, workspace)[-1].out
