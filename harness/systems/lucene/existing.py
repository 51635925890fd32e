"""The setting `index`: a folder that was indexed elsewhere, or a name in Pyserini's catalogue."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, PlainSerializer, ValidationInfo

from harness.core.digests import digest_of_source
from harness.core.errors import Unavailable, display_path
from harness.core.spec import Context, portable


def _place(written: Any, info: ValidationInfo) -> Any:
    if not isinstance(written, str):
        return written
    context = Context.of(info)
    name = written.replace("{dataset}", context.dataset)
    return context.find(name) or (context.workspace.root / name if "/" in name else name)


Index = Annotated[Path | str, BeforeValidator(_place), PlainSerializer(portable, when_used="json")]
"""It may be absent, so that a record verifies on a machine that lacks it."""


def edition(index: Path | str | None) -> dict[str, str]:
    """For a record. A name needs none, since Pyserini's version fixes its checksum."""
    # A commit file names every segment by a random id, so it stands for the whole index.
    commits = sorted(index.glob("segments_*")) if isinstance(index, Path) else []
    return {"index": digest_of_source(commits[-1])} if commits else {}


def folder_of(index: Path | str, download: bool, impact: bool = False) -> Path:
    if isinstance(index, str):
        from harness.systems.lucene.prebuilt import prebuilt_index

        return prebuilt_index(index, impact, download)
    if not any(index.glob("segments_*")):
        raise Unavailable(f"{display_path(index)}: no Lucene index here (no segments_N file)")
    return index
