"""Ids in TREC files, whose fields split on white space.

A space is written `␣`, and the rest as `␛` with four hex digits. Neither mark occurs in real ids,
so an id from elsewhere, such as `a%20b`, is never changed.
"""

import re

import polars as pl

SPACE, ESCAPE = "␣", "␛"

# All that any reader may split on or drop, and a lone `#`, which would start a comment.
_RARE = r"[\x00-\x1f\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff␣␛]|^#$"
_ESCAPED = re.compile(f"{ESCAPE}((?!d[89a-f])[0-9a-f]{{4}})")


def escape(id_: str) -> str:
    rare = _RARE.replace("$", r"\Z")
    return re.sub(rare, lambda m: f"{ESCAPE}{ord(m[0]):04x}", id_).replace(" ", SPACE) or ESCAPE


def unescape(field: str) -> str:
    if field == ESCAPE:
        return ""
    return _ESCAPED.sub(lambda m: chr(int(m[1], 16)), field.replace(SPACE, " "))


def escape_all(ids: pl.Series) -> pl.Series:
    if not ids.str.contains(f" |{_RARE}|^$").any():
        return ids
    rare = ids.filter(ids.str.contains(f"{_RARE}|^$")).unique()
    return ids.replace(rare, [escape(id_) for id_ in rare]).str.replace_all(" ", SPACE)


def unescape_all(fields: pl.Series) -> pl.Series:
    spaced = fields.str.replace_all(SPACE, " ")
    rare = spaced.filter(spaced.str.contains(ESCAPE)).unique()
    return spaced.replace(rare, [unescape(field) for field in rare]) if len(rare) else spaced
