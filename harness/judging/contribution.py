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

    def __post_init__(self) -> None:
        """What is judged is documents."""
        if self.run.names_passages:
            vars(self)["run"] = Run(self.run.by_document().table)
