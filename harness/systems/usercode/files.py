"""Fingerprints of the files that a user's code reads, and which of them a record may hold."""

import os
import re
from collections.abc import Iterable, Mapping
from itertools import islice
from pathlib import Path

from harness.core.digests import digest_of, digest_of_source
from harness.core.files import cache_folder, write_atomic
from harness.core.git import ignored_by_git
from harness.core.workspace import Workspace

LARGEST_DIGESTED = 16 * 2**20
"""A larger file, such as a model's weights, is known by its size and time."""

_MOST_FOLDERS = 1000
_SECRET = re.compile(
    r"(?<![a-z])(env|secrets?|credentials?|creds|passw(or)?ds?|token|(api)?keys?|pem|p12|pfx"
    r"|jks|id_(rsa|ecdsa|ed25519)|service.?account)(?![a-z])",
    re.IGNORECASE,
)


def fingerprint(path: Path) -> str | None:
    """What changes when the file does. None for a file that is absent or cannot be read."""
    try:
        status = path.stat()
        if status.st_size > LARGEST_DIGESTED:
            return f"{status.st_size}@{status.st_mtime_ns}"
        return digest_of_source(path) if path.is_file() else None
    except (OSError, ValueError):
        return None


def remembered_digest(path: Path) -> str:
    """A file's digest. It is read again only when its size or its times have changed."""
    status = path.stat()
    state = [path.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    kept = cache_folder("digests") / digest_of(state)[:32]
    if not kept.is_file():
        write_atomic(kept, digest_of_source(path).encode())
    return kept.read_text()


def changed(files: Mapping[Path, str]) -> list[Path]:
    return [path for path, known in files.items() if fingerprint(path) != known]


def files_beside(scripts: Iterable[Path], workspace: Workspace) -> dict[Path, str]:
    """What a program may read unseen: its folder's files, and those of its kind further down."""
    found = set()
    for script in scripts:
        for folder, below, names in islice(os.walk(script.parent), _MOST_FOLDERS):
            below[:] = [name for name in below if _may_hold_code(Path(folder, name), workspace)]
            paths = [Path(folder, name) for name in names]
            is_top = Path(folder) == script.parent
            found |= {path for path in paths if is_top or path.suffix == script.suffix}
    # A config is left out, so that a retry with a longer timeout still resumes.
    others = (path for path in found if path.suffix not in (".yaml", ".yml", ".log"))
    return {path: known for path in others if (known := fingerprint(path))}


def _may_hold_code(folder: Path, workspace: Workspace) -> bool:
    is_tools = folder.name.startswith(".") or folder.name in ("node_modules", "site-packages")
    return not (is_tools or folder == workspace.runs)


def suggests_a_secret(name: str) -> bool:
    # In a module's name these words mostly qualify another, as in `token_filter.py`.
    plain = re.sub(r"(token|key|env)_(?=\w+\.py$)", "", name)
    return "/." in f"/{name}" or bool(_SECRET.search(plain))


def shareable(files: Mapping[Path, str], workspace: Workspace) -> dict[Path, str]:
    """Those that a colleague's clone has too, and whose digest gives no secret away."""
    names = {
        workspace.portable(path): path
        for path, known in files.items()
        if path.is_relative_to(workspace.root) and "@" not in known
    }
    public = {name for name in names if not suggests_a_secret(name)}
    kept = public - ignored_by_git(workspace, public).keys()
    return {names[name]: files[names[name]] for name in sorted(kept)}
