"""Text from frameworks and users, made to stay text wherever it is shown."""

import re
from collections.abc import Iterable, Sequence
from urllib.parse import quote

# Terminal escapes, what XML forbids, lone surrogates, and the marks that reorder the text around them.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
# An underscore inside a word is inert, and names are full of them.
_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<>|&~#$]|(?<![^\W_])_|_(?![^\W_])|^[-+=]")
_LIST_NUMBER = re.compile(r"^\d+(?=[.)](?: |$))")


def printable(text: str) -> str:
    """`text` with each control character but tab and newline spelled out, as in a Python literal."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str, limit: int = 500) -> str:
    """Too long a text loses whole words, unless it is a single one."""
    line = printable(" ".join(text.split()))
    if len(line) <= limit:
        return line
    return (line[:limit].rpartition(" ")[0] or line[: limit - 1]) + "…"


def web_link(link: str) -> str:
    """`link` if it is safe to follow, else nothing."""
    safe = re.fullmatch(r"https?://\S+", link, re.IGNORECASE)
    return quote(link, safe=":/?#@!$&+,;=%", errors="replace") if safe else ""


def markdown_text(text: str, limit: int = 500) -> str:
    return _LIST_NUMBER.sub(r"\g<0>\\", _MARKDOWN_SYNTAX.sub(r"\\\g<0>", one_line(text, limit)))


def markdown_block(text: str, language: str = "text") -> str:
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"{fence}{language}\n{printable(text).rstrip()}\n{fence}"


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A table of cells that are Markdown already."""
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows))
