"""The lines of a run that are worth parsing.

A track's run answers many queries that nobody judged. Such a query only has to be counted, and its
first line is enough for that.
"""

from collections.abc import Container

import numpy as np
from numpy.typing import NDArray

_LONGEST_ID = 64
_PROBES = 8


def skimmed(
    block: bytes, width: int, wanted: Container[str]
) -> tuple[bytes, NDArray[np.intp]] | None:
    """The wanted queries' lines and the others' first, with each one's number from 0.

    None if that saves little, or if the lines do not average `width` fields, as after damage.
    """
    probes = (block.rfind(b"\n", 0, len(block) * n // _PROBES) + 1 for n in range(_PROBES))
    if 2 * sum(_is_wanted(block, start, wanted) for start in probes) > _PROBES:
        return None
    text = np.frombuffer(block, np.uint8)
    starts = np.concatenate([[0], np.flatnonzero(text == ord("\n")) + 1])
    if np.count_nonzero(text <= ord(" ")) != width * (len(starts) - 1):
        return None
    firsts = np.flatnonzero(_opens_a_query(text, starts[:-1]))
    ends = np.append(firsts[1:], len(starts) - 1)
    whole = [_is_wanted(block, start, wanted) for start in starts[firsts].tolist()]
    sizes = np.where(whole, ends - firsts, 1)
    spans = zip(starts[firsts].tolist(), starts[firsts + sizes].tolist(), strict=True)
    lines = np.arange(sizes.sum()) + np.repeat(firsts + sizes - sizes.cumsum(), sizes)
    return b"".join([block[start:end] for start, end in spans]), lines


def _is_wanted(block: bytes, start: int, wanted: Container[str]) -> bool:
    """An id outside ASCII may be a wanted one, escaped or spelt otherwise."""
    query = b"".join(block[start : start + _LONGEST_ID].split(maxsplit=1)[:1])
    return not query.isascii() or len(query) == _LONGEST_ID or query.decode() in wanted


def _opens_a_query(text: NDArray[np.uint8], starts: NDArray[np.intp]) -> NDArray[np.bool_]:
    """Whether each line's first field differs from the one above."""
    opens, in_field = np.zeros(len(starts), np.bool_), np.ones(len(starts), np.bool_)
    opens[0] = True
    for offset in range(_LONGEST_ID):
        byte = text[offset:].take(starts, mode="clip")
        opens[1:] |= (byte[1:] != byte[:-1]) & in_field[1:]
        in_field &= byte > ord(" ")
        if not in_field.any():
            break
    return opens
