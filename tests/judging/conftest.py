import pytest

from tests.judging.shop import done, open_shop


@pytest.fixture
def shop(workspace):
    open_shop(workspace)
    return workspace


@pytest.fixture
def pooled(shop):
    """k.qrels holds 18 open pairs: for each query d00 to d04, and d36 to d39."""
    done(shop, "pool", "a.trec", "b.trec", "--depth", 5, "--dataset", "a.yaml", "-o", "k.qrels")
    return shop


@pytest.fixture
def judged(pooled):
    done(pooled, "judge", "k.qrels", "--from-qrels", "truth.qrels")
    return pooled
