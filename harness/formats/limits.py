"""How much a file may ask of a reader. Each limit is far above anything real."""

MIB = 1 << 20

LINE_BYTES = 16 * MIB
"""One line of a file that is read by lines, and one cell of a CSV file."""

JSON_DEPTH = 100

GRADE = 1_000_000
"""Above or below zero. pytrec_eval takes time and memory for every grade up to the highest."""

WHOLE_BYTES = 2048 * MIB
"""A file that has to be held at once, such as JSON, after unpacking."""

UNPACKED_RATIO = 200
"""How many times its packed size a file may become. Real ones stay under 30."""

UNPACKED_FREELY = 64 * MIB
"""Up to this size, any ratio is allowed."""


def unpacks_too_far(packed: int, unpacked: int) -> bool:
    return unpacked > max(UNPACKED_FREELY, packed * UNPACKED_RATIO)


TOO_LONG = f"the line is longer than the limit of {LINE_BYTES // MIB} MiB"
TOO_DEEP = f"the JSON is nested deeper than the limit of {JSON_DEPTH} levels"
TOO_LARGE = f"larger than the limit of {WHOLE_BYTES // MIB:,} MiB for a file that is read whole"
TOO_PACKED = f"unpacks to more than the limit of {UNPACKED_RATIO} times its size"
