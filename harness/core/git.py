"""Asking git about a workspace, which may be in no repository, on a machine that has no git."""

import os
import subprocess
from collections.abc import Iterable
from pathlib import Path

from harness.core.workspace import Workspace


def git(workspace: Workspace, *arguments: str, stdin: str = "", index: Path | None = None) -> bytes:
    """A git command's output; empty if it fails, or there is no git or no repository."""
    environment = {**os.environ, "GIT_INDEX_FILE": str(index)} if index else None
    given = stdin.encode(errors="surrogateescape")
    try:
        command = ["git", "-C", str(workspace.root), *arguments]
        return subprocess.run(command, input=given, capture_output=True, env=environment).stdout
    except OSError:
        return b""


def git_names(
    workspace: Workspace, *arguments: str, stdin: str = "", index: Path | None = None
) -> list[str]:
    """The output of a command that ends each name with NUL."""
    output = git(workspace, *arguments, stdin=stdin, index=index)
    return [name for name in output.decode(errors="surrogateescape").split("\0") if name]


def ignored_by_git(workspace: Workspace, names: Iterable[str]) -> dict[str, str]:
    """Those of these paths in the workspace that git ignores, each with the path that it knows."""
    # git refuses the whole list for one path that leads through a link, so ask about the link.
    if not (asked := {name: _up_to_link(name, workspace.root) for name in names}):
        return {}
    given = "\0".join(asked.values())
    ignored = set(git_names(workspace, "check-ignore", "--stdin", "-z", stdin=given))
    return {name: known for name, known in asked.items() if known in ignored}


def _up_to_link(name: str, root: Path) -> str:
    links = (folder for folder in Path(name).parents[-2::-1] if (root / folder).is_symlink())
    return next(links, Path(name)).as_posix()
