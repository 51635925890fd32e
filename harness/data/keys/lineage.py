"""A key with its lineage: the judgments, and what the files beside them say of their origin."""

from pathlib import Path

from harness.core.errors import HarnessError, display_path, file_error
from harness.core.key import EXCLUDED, Key
from harness.core.words import count
from harness.data.keys.conflicts import require_no_markers
from harness.data.keys.key_files import KeyFiles, judge_command
from harness.formats.keys import read_judgments
from harness.formats.reading import USUAL, Reading


def read_key(path: Path, reading: Reading = USUAL) -> Key:
    """Any key file, with the lineage and the log beside it if it has them. It writes nothing."""
    files = KeyFiles(path)
    if not (path.name and files.current(files.lineage).exists()):
        return _read_alone(path, files, reading)
    from harness.data.keys.stored_key import read_stored

    return require_judged(read_stored(path, files, reading), path)


def _read_alone(path: Path, files: KeyFiles, reading: Reading) -> Key:
    try:
        return read_judgments(path, reading)
    except HarnessError:
        if files.key.is_file() and files.can_be_judged:
            require_no_markers(files)
        raise


def by_hand_flags(path: Path, dataset: str = "") -> list[str]:
    """What `judge` needs to show a person a key's pairs: its documents, or else a sheet of ids."""
    from harness.data.keys.lineage_file import read_lineage_file

    lineage = KeyFiles(path).lineage
    if lineage.is_file() and read_lineage_file(lineage).dataset:
        return []
    return ["--dataset", dataset] if dataset else ["--export", f"{path.name}.csv"]


def require_judged(key: Key, path: Path) -> Key:
    if (key.table["grade"] != EXCLUDED).any():
        return key
    if key.lineage.open_pairs:
        raise HarnessError(
            f"{display_path(path)}: none of its {count(key.lineage.open_pairs, 'candidate')}"
            f" is judged yet. To judge them: {judge_command(path, *by_hand_flags(path))}"
        )
    raise file_error(path, None, "holds no judgments: nothing relevant was found for any query")
