"""What a system brings to a key."""

from dataclasses import dataclass

from harness.core.run import Run


@dataclass(frozen=True)
class Contribution:
    name: str
    run: Run
    parts: tuple[str, ...] = ()
    """The systems that it fuses or reranks, at any remove."""
    has_file: bool = False
    """The user gave it as a run file."""
