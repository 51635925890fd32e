"""What a system brings to a key."""

from pathlib import Path

from harness.core.frozen import frozen
from harness.core.run import Run


@frozen
class Contribution:
    name: str
    run: Run
    parts: tuple[str, ...] = ()
    """The systems that it fuses or reranks, at any remove."""
    file: Path | None = None
    """The user's run file, if `score` could read it as it is."""

    def __post_init__(self) -> None:
        """Keep a run of passages by its documents, which are what is judged."""
        if self.run.names_passages:
            vars(self)["run"] = Run(self.run.by_document().table)
