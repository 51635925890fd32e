"""The folder that holds a user's configs, records and keys."""

from dataclasses import field
from pathlib import Path

from harness.core.frozen import frozen


@frozen
class Workspace:
    root: Path = field(default_factory=Path.cwd)
    stored_copies: frozenset[str] = field(default=frozenset(), compare=False)
    """Run files that a config may name though they are gone, as `runs/` holds a copy."""
    scratch: Path | None = field(default=None, compare=False)
    """The folder for the records and built keys of an unrecorded evaluation."""

    @property
    def runs(self) -> Path:
        return (self.scratch or self.root) / "runs"

    @property
    def qrels(self) -> Path:
        return (self.scratch or self.root) / "qrels"

    def portable(self, path: Path) -> str:
        """A path for a record: relative to the workspace, or else only its name."""
        inside = path.is_relative_to(self.root)
        return path.relative_to(self.root).as_posix() if inside else path.name
