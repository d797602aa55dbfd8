"""The quick way to encode a long string gives what the standard encoder gives."""

import json

import pytest

from modrail._encoding import line_of

TEXTS = {"plain": "x", "every ASCII character": "".join(map(chr, range(128))), "wide": "é\u2028😀\\n", "surrogate": "\ud800"}


@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize("length", [0, (1 << 14) - 1, 1 << 14])
def test_a_line_is_the_standard_encoders(name, length):
    text = (TEXTS[name] * length)[:length]
    message = {"id": 1, 'a"b': {"text": text, "empty": {}, "list": [text]}, "numbered": {1: text}, "last": None}
    assert line_of(message) == json.dumps(message, ensure_ascii=False, separators=(",", ":")).encode(errors="replace") + b"\n"
