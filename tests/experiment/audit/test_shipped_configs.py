import pytest

from tests.pages import run_page


@pytest.mark.extras
def test_the_audit_page_runs_as_written_and_honest_films_pass(workspace):
    circular, *_ = (o for o in run_page("audit.md", workspace) if "stands still" in o.out)
    assert "R@5 stands still across 4 variants" in circular.out
    for name in ("bm25", "dense", "rrf"):
        output = workspace("audit", f"configs/{name}.yaml", "--format", "json")
        assert (output.status, output.json["findings"]) == (0, [])
