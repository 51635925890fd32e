from types import SimpleNamespace

import huggingface_hub
import pytest
from huggingface_hub import constants

from harness.core.errors import Unavailable
from harness.systems.dense.torch_models import _torch_files, torch_model

COMMIT = "c0" * 20
NEEDED = [
    "model.safetensors",
    "modules.json",
    "2_Dense/pytorch_model.bin",
    "chat_template.jinja",
    "modeling.py",
    "qwen.tiktoken",
    "bpe.codes",
]
SPARE = ["pytorch_model.bin", "tf_model.h5", "onnx/model.onnx", "openvino/model.bin"]


class Hub:
    """Holds one model, of which another program has cached only the weights."""

    def __init__(self, cache):
        self.asked, self.down = [], set()
        self.folder = cache / "models--a--model" / "snapshots" / COMMIT
        self.download("a/model", "model.safetensors", COMMIT)
        (refs := self.folder.parent.with_name("refs")).mkdir()
        (refs / "main").write_text(COMMIT)

    def info(self, name, revision, timeout):
        self._ask("list", revision)
        files = [SimpleNamespace(rfilename=file) for file in NEEDED + SPARE]
        return SimpleNamespace(sha=COMMIT, siblings=files)

    def download(self, name, file, revision):
        self._ask(file, revision)
        (self.folder / file).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / file).touch()

    def _ask(self, what, revision):
        assert revision == COMMIT
        if what in self.down:
            raise OSError("no route")
        self.asked.append(what)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    hub = Hub(tmp_path)
    monkeypatch.setenv("HARNESS_CACHE", str(tmp_path / "harness"))
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub.HfApi, "model_info", hub.info)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", hub.download)
    return hub


def folder():
    return torch_model("a/model", None).folder(_torch_files)


def test_a_partly_cached_model_is_completed_at_its_commit_and_only_once(hub):
    assert folder() == folder() == hub.folder
    assert hub.asked == [NEEDED[0], "list", *NEEDED[1:]]


def test_a_model_that_is_known_to_lack_a_file_is_not_run(hub):
    hub.down = {"modules.json"}
    with pytest.raises(Unavailable, match="could not be fetched"):
        folder()


def test_with_no_hub_to_ask_the_cached_files_are_used_and_that_is_said(hub, capfd):
    hub.down = {"list"}
    assert folder() == hub.folder
    assert "using the cached files" in capfd.readouterr().err
