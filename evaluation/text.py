"""Users' ids and topics as they are shown: never as markup, never as a terminal's commands."""

import re

# Control characters, line separators, and the marks that reverse the text after them.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
# An underscore within a word means nothing to Markdown, and reads better bare.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")


def printable(text: str) -> str:
    r"""On one line, with escapes such as `\n` and `\x1b` for what a terminal would obey."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def markdown_text(text: str) -> str:
    """For a table's cell, or within a sentence."""
    return _MARKUP.sub(r"\\\g<0>", printable(text))
