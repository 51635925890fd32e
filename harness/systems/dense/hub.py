"""A model by its name on the Hugging Face hub, or by its folder."""

import json
import logging
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator, ValidationInfo

from harness.core.digests import digest_of, digest_of_source
from harness.core.errors import Unavailable, display_path
from harness.core.files import cache_folder, write_atomic
from harness.core.frozen import frozen
from harness.core.progress import say
from harness.core.spec import Context, config_error, portable

PINNED = {
    "Xenova/all-MiniLM-L6-v2": "751bff37182d3f1213fa05d7196b954e230abad9",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
}
_LISTINGS = {"Xenova/all-MiniLM-L6-v2": ["tokenizer.json", "onnx/model.onnx"]}
PATIENCE = 5
"""Seconds to wait for the hub's first answer."""


def _name_or_folder(name: Any, info: ValidationInfo) -> str | Path:
    if isinstance(name, Path):
        return name
    if not isinstance(name, str) or not name:
        raise config_error("a model is a name on the Hugging Face hub, or a folder")
    found = Context.of(info).find(name)
    if found and not found.is_dir():
        raise config_error(
            f"'{name}' is a file; name the folder that holds the model and its tokenizer"
        )
    return found or str(name)


def model_name(model: str | Path) -> str:
    return display_path(model) if isinstance(model, Path) else model


ModelName = Annotated[
    str | Path, PlainValidator(_name_or_folder), PlainSerializer(portable, when_used="json")
]


@frozen
class Model:
    source: str | Path
    revision: str | None
    weights: tuple[str, ...]
    """Where the weights may be."""

    @property
    def is_minilm(self) -> bool:
        return self.source in PINNED

    def identity(self) -> str:
        """Name and commit, or a folder's digest. Nothing is fetched for it."""
        if isinstance(self.source, Path):
            # As the first release digested it, so that its records and cached vectors hold.
            return f"sha256:{digest_of_source(self.source, all_text=True)}"
        if self._revision == PINNED.get(self.source):
            return f"{self.source}@{self._revision}"
        folder = self._cached()
        return f"{self.source}@{folder.name if folder else self._revision}"

    def folder(self, needed: Callable[[list[str]], Iterable[str]]) -> Path:
        """The model's files. `needed` picks from the hub's list, and what is absent is fetched."""
        if isinstance(self.source, Path):
            return self.source
        # Another program may have cached the weights, without the files that say how to run them.
        folder, listing = self._cached(), None
        try:
            listing = self._listing(folder)
            self._download(folder, listing, needed)
        except Exception as error:  # The hub's client raises its HTTP library's errors too.
            cause = f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"
            if not folder or listing:
                raise Unavailable(
                    f"{self.source} is not a folder here, and could not be fetched from the "
                    f"Hugging Face hub ({cause}); download it elsewhere and set `model` to its "
                    "folder"
                ) from error
            say(f"{self.source}: using the cached files; the hub did not say if it has more")
        if folder := self._cached():
            return folder
        raise Unavailable(f"{self.source} has no {' or '.join(self.weights[:2])}")

    @property
    def _revision(self) -> str:
        return self.revision or PINNED.get(str(self.source), "main")

    def _cached(self) -> Path | None:
        from huggingface_hub import try_to_load_from_cache

        for name in self.weights:
            try:
                found = try_to_load_from_cache(str(self.source), name, revision=self._revision)
            except ValueError:  # Not a hub name at all, which the download will say.
                return None
            if isinstance(found, str):
                return Path(found).parents[name.count("/")]
        return None

    def _listing(self, folder: Path | None) -> list[str]:
        """The repository's files. A commit's list is kept, so the hub is asked for it once."""
        if known := _LISTINGS.get(str(self.source)):
            if folder:
                return known
        elif folder and (kept := self._listing_file(folder.name)).is_file():
            return list(json.loads(kept.read_bytes()))
        from huggingface_hub import HfApi

        logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
        # Asked first because this call has a time-out that the environment cannot stretch.
        revision = folder.name if folder else self._revision
        about = HfApi().model_info(str(self.source), revision=revision, timeout=PATIENCE)
        listing = [file.rfilename for file in about.siblings or ()]
        write_atomic(self._listing_file(str(about.sha)), json.dumps(listing).encode())
        return known or listing

    def _listing_file(self, commit: str) -> Path:
        return cache_folder("models") / f"{digest_of([self.source, commit])[:32]}.json"

    def _download(
        self, folder: Path | None, listing: list[str], needed: Callable[[list[str]], Iterable[str]]
    ) -> None:
        weights = [name for name in self.weights if name in listing][:1]
        wanted = dict.fromkeys([*needed(listing), *weights] if weights else ())
        if absent := [name for name in wanted if not (folder and (folder / name).is_file())]:
            from huggingface_hub import hf_hub_download

            say(f"{'completing' if folder else 'downloading'} {self.source}")
            revision = folder.name if folder else self._revision
            for name in absent:
                hf_hub_download(str(self.source), name, revision=revision)
