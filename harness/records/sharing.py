"""Whether evidence will reach anyone else."""

import subprocess
from collections.abc import Sequence
from pathlib import Path

from harness.core.errors import display_path


def ignored_by_git(paths: Sequence[Path]) -> list[str]:
    """Those that git ignores; none when there is no git or no repository."""
    names = "\0".join(display_path(path) for path in paths if path.is_relative_to(Path.cwd()))
    try:
        answer = subprocess.run(
            ["git", "check-ignore", "--stdin", "-z"], input=names.encode(), capture_output=True
        )
    except OSError:
        return []
    return [name for name in answer.stdout.decode().split("\0") if name]
