import shutil
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest

from harness.core.errors import HarnessError
from harness.systems.dense import embeddings, encoders
from harness.systems.dense.declared import Setup
from harness.systems.dense.embeddings import open_embeddings
from harness.systems.dense.encoders import Encoder

TEXTS = [str(n) for n in range(1000)]
VECTORS = [[n, -n] for n in range(1000)]


class Numbers(Encoder):
    setup = Setup()

    def __init__(self, stop_at=None):
        self.asked, self._stop_at = [], stop_at

    def encode(self, texts, side):
        if self._stop_at in texts:
            raise KeyboardInterrupt
        self.asked += texts
        return np.array([[int(text), -int(text)] for text in texts], dtype=np.float32)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HARNESS_CACHE", str(tmp_path))
    monkeypatch.setattr(encoders, "cores", lambda: 4)
    return tmp_path / "embeddings"


def filled(encoder, settings="model"):
    encoder.cache_key = settings
    with open_embeddings(encoder, "passage") as store:
        store.fill(TEXTS, len(TEXTS))
        return store.of(TEXTS).tolist()


def test_an_interrupted_encoding_resumes_where_it_stopped():
    first, second = Numbers(stop_at="700"), Numbers()
    with pytest.raises(KeyboardInterrupt):
        filled(first)
    assert filled(second) == VECTORS
    assert first.asked
    assert first.asked + second.asked == TEXTS


def test_another_models_vectors_are_not_reused():
    filled(Numbers())
    filled(other := Numbers(), "other model")
    assert other.asked == TEXTS


def test_several_writers_share_one_cache_and_encode_each_text_once():
    writers = [Numbers() for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(filled, writers)) == [VECTORS] * 4
    assert [text for writer in writers for text in writer.asked] == TEXTS


def test_a_long_encoding_states_its_time_and_disk_at_the_start(monkeypatch, capfd):
    monkeypatch.setattr(embeddings, "monotonic", count(0, 64).__next__)
    with pytest.raises(KeyboardInterrupt):
        filled(Numbers(stop_at="128"))
    assert "encoding 1,000 texts: about 8 min and 1 MB in" in capfd.readouterr().err


def test_an_encoding_that_cannot_fit_is_refused_at_the_start(monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=100))
    with pytest.raises(HarnessError, match="HARNESS_CACHE moves the cache"):
        filled(encoder := Numbers())
    assert len(encoder.asked) == 128


def test_a_damaged_cache_is_named_as_safe_to_delete(cache):
    filled(Numbers())
    next(cache.glob("*.sqlite")).write_bytes(b"not a database" * 100)
    with pytest.raises(HarnessError, match=r"\.sqlite: .*safe to delete"):
        filled(Numbers())
