"""A user's own prompt file for a language model."""

from pathlib import Path

from pydantic import AfterValidator

from harness.core.errors import display_path
from harness.core.spec import config_error
from harness.formats.text import read_text


def prompt_with(*slots: str) -> AfterValidator:
    """Refuses a prompt that would not show the model what it is asked about."""

    def checked(path: Path | None) -> Path | None:
        for slot in slots:
            if path and slot not in read_text(path):
                raise config_error(f"the prompt in {display_path(path)} has no {slot}")
        return path

    return AfterValidator(checked)


def read_prompt(path: Path | None, default: str) -> str:
    """Without the white space that editors add, which would have every call paid for again."""
    text = read_text(path) if path else default
    return "\n".join(line.rstrip() for line in text.strip().splitlines())
