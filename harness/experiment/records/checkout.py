"""A workspace as a commit has it, in a temporary folder, so that its configs can be read."""

from collections.abc import Iterable
from dataclasses import field
from os.path import normpath
from pathlib import Path

from harness.core.digests import digest_of_source
from harness.core.frozen import frozen
from harness.core.git import git, git_names
from harness.core.workspace import Workspace

LARGEST_COPIED = 2**20
"""A larger file that has not changed since the commit is linked."""


@frozen
class _CopiedWorkspace(Workspace):
    original: Workspace = field(default_factory=Workspace)

    def portable(self, path: Path) -> str:
        """A link or an absolute path leads into the original, whose files have the same names."""
        inside = path.is_relative_to(self.root)
        return super().portable(path) if inside else self.original.portable(path)


class Checkout:
    """What git ignores is in no commit, so today's files stand in for it."""

    def __init__(self, workspace: Workspace, commit: str, scratch: Path) -> None:
        self._top = Workspace(Path(git(workspace, "rev-parse", "--show-toplevel").decode().strip()))
        self._prefix = git(workspace, "rev-parse", "--show-prefix").decode().strip()
        self._copy, self._index = scratch.resolve() / self._top.root.name, scratch / "index"
        root = self._copy / self._prefix
        root.mkdir(parents=True)
        self.workspace = _CopiedWorkspace(root, workspace.stored_copies, original=workspace)
        git(self._top, "read-tree", commit, index=self._index)
        self._tracked = set(git_names(self._top, "ls-files", "-z", index=self._index))
        self._changed = set(
            git_names(self._top, "diff", "--name-only", "--no-renames", "-z", commit)
        )
        self._linked: set[str] = set()
        self._fill(self._prefix, "--ignored", "--exclude-standard")

    def widen(self) -> None:
        """Add the rest of the repository, and the files that nobody has committed or ignored."""
        self._fill("")

    def fetch(self, paths: Iterable[Path]) -> None:
        """Add these files, which may be stored runs or lie outside the workspace."""
        self._write(name for path in paths if (name := self._name(path)) in self._tracked)

    def holds(self, path: Path) -> bool:
        """Whether the commit says what is in this file, or in all of this folder."""
        name = self._name(path)
        if not path.is_dir():
            return name in self._tracked and name not in self._linked
        unknown = (each for each in self._linked if not each.endswith("__pycache__"))
        within = f"{name}/"
        return any(each.startswith(within) for each in self._tracked) and not any(
            each.startswith(within) for each in unknown
        )

    def digest(self, path: Path, found: str) -> str:
        """The digest at the commit of a source file whose digest at `path` was `found`.

        They differ for a package that is installed from the working tree.
        """
        name = self._name(path)
        if path.is_relative_to(self._copy) or name not in self._changed:
            return found
        self._write([name])
        return digest_of_source(self._copy / name)

    def _fill(self, prefix: str, *untracked: str) -> None:
        runs = f"{self._prefix}runs/"
        wanted = (name for name in self._tracked if name.startswith(prefix))
        self._write(n for n in wanted if not (n.startswith(runs) and n.endswith(".trec.gz")))
        listing = ("ls-files", "-z", "--others", "--directory", *untracked, "--", prefix or ".")
        for name in git_names(self._top, *listing):
            if not (name.startswith(runs) or runs.startswith(name)):
                self._link(name.rstrip("/"))

    def _write(self, names: Iterable[str]) -> None:
        copied = []
        for name in (name for name in names if not (self._copy / name).exists()):
            today = self._top.root / name
            if today.is_dir() and name not in self._changed:
                self._link(name)  # A submodule, or a link to a folder.
            elif name not in self._changed and _size(today) > LARGEST_COPIED:
                (self._copy / name).parent.mkdir(parents=True, exist_ok=True)
                (self._copy / name).symlink_to(today)
            else:
                copied.append(name)
        command = ("checkout-index", "-qz", "--stdin", f"--prefix={self._copy}/")
        if copied:
            git(self._top, *command, stdin="\0".join(copied), index=self._index)

    def _link(self, name: str) -> None:
        link = self._copy / name
        # Nothing is made below a link, which would lead into the user's own folders.
        if not (link.exists() or link.is_symlink() or link.parent.resolve() != link.parent):
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(self._top.root / name)
            self._linked.add(name)

    def _name(self, path: Path) -> str:
        """The path in the repository, of a file in the copy or in the working tree."""
        path = Path(normpath(path))
        top = next(filter(path.is_relative_to, (self._copy, self._top.root)), None)
        return path.relative_to(top).as_posix() if top else ""


def _size(path: Path) -> int:
    return path.stat().st_size if path.is_file() else 0
