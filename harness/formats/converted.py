"""The text of HTML, PDF and Word files, through MarkItDown."""

import logging
from hashlib import sha256
from importlib.metadata import version
from importlib.util import find_spec
from io import BytesIO
from pathlib import Path

from harness.core.digests import digest_of
from harness.core.errors import file_error
from harness.core.files import cache_folder, write_atomic
from harness.core.packages import install_command

CONVERTERS = {
    ".html": "HtmlConverter",
    ".htm": "HtmlConverter",
    ".pdf": "PdfConverter",
    ".docx": "DocxConverter",
}

_AS_A_READER_SEES_IT = {
    "strip": ["a", "b", "strong", "i", "em", "u", "code", "img"],
    "escape_asterisks": False,
    "escape_underscores": False,
}
"""Markdown's marks within a sentence would hide it from a quotation of the page."""


def can_convert() -> bool:
    return find_spec("markitdown") is not None


def how_to_install() -> str:
    command = install_command("markitdown[docx,pdf]")
    return f"HTML, PDF and Word files need the `documents` extra: {command}"


def converted(content: bytes, suffix: str, path: Path) -> str:
    """Cached, since every command reads the corpus and a PDF can take seconds."""
    made_from = sha256(content).hexdigest(), suffix, version("markitdown"), _AS_A_READER_SEES_IT
    cached = cache_folder("converted") / digest_of(made_from)
    if not cached.exists():
        write_atomic(cached, _convert(content, suffix, path).encode(errors="replace"))
    return cached.read_bytes().decode()


def _convert(content: bytes, suffix: str, path: Path) -> str:
    from markitdown import StreamInfo, converters

    # It logs each oddity of a PDF's fonts and colours.
    logging.getLogger("pdfminer").setLevel(logging.ERROR)
    # Not MarkItDown().convert, which takes a damaged file for one of another type.
    converter = getattr(converters, CONVERTERS[suffix])()
    try:
        result = converter.convert(BytesIO(content), StreamInfo(), **_AS_A_READER_SEES_IT)
    except Exception as error:
        cause = f"cannot be read as {suffix} ({str(error) or type(error).__name__})"
        raise file_error(path, None, f"{cause}; repair it, or move it out of the folder") from None
    return str(result.markdown).strip()
