"""How a session treats records."""

from dataclasses import dataclass

from harness.core.errors import HarnessError


@dataclass(frozen=True)
class Options:
    accept: bool = False
    """Record a result that differs, beside the old record."""
    strict: bool = False
    """Only existing records count, and only by their bytes."""
    rescore: bool = False
    """Run no system."""
    resume: bool = False
    """Run only the systems that have no record yet."""
    read_only: bool = False
    """Leave records and keys as they are."""
    download: bool = True

    def __post_init__(self) -> None:
        if self.accept and (self.strict or self.rescore):
            other = "--strict" if self.strict else "--rescore"
            raise HarnessError(f"--accept runs and records anew, which {other} rules out")

    @property
    def writes(self) -> bool:
        return not (self.read_only or self.strict)
