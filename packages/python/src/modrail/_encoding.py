"""A message as a line of JSON.

The standard encoder visits each character of a string twice, which is most of the client's time on a large call. So a
long string is escaped with the methods of `bytes`, which search many bytes at once.
"""

import json

from ._values import Json

_LONG_TEXT = 1 << 14
# The backslash is first, since the other escapes add some.
_ESCAPES = [(char.encode(), json.dumps(char)[1:-1].encode()) for char in ("\\", '"', *map(chr, range(32)))]

_standard = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


def _utf8(text: str) -> bytes:
    # A lone surrogate is no UTF-8, and the server would refuse the whole line.
    return text.encode(errors="replace")


def _has_long_text(fields: dict[str, Json]) -> bool:
    for value in fields.values():
        if len(value) >= _LONG_TEXT if type(value) is str else type(value) is dict and _has_long_text(value):
            return True
    return False


def _write(value: Json, pieces: list[bytes]) -> None:
    if type(value) is str and len(value) >= _LONG_TEXT:
        data = _utf8(value)
        for char, escape in _ESCAPES:
            if char in data:
                data = data.replace(char, escape)
        pieces += (b'"', data, b'"')
    elif type(value) is dict and _has_long_text(value) and all(type(key) is str for key in value):
        for place, (key, field) in enumerate(value.items()):
            pieces += (b"," if place else b"{", _utf8(_standard(key)), b":")
            _write(field, pieces)
        pieces.append(b"}")
    else:
        pieces.append(_utf8(_standard(value)))


def line_of(message: Json) -> bytes:
    pieces: list[bytes] = []
    _write(message, pieces)
    pieces.append(b"\n")
    return b"".join(pieces)
