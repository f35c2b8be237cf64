"""A failure's root cause in a few words, without what differs between two occurrences of it."""

import re

from oracles.verdict import Failure

# Quoted or bracketed details, node names and paths; then dtypes; then numbers.
_QUOTED = r"""\{\{.*|'[^']*'|"[^"]*"|`[^`]*`|\[[^\[\]]*\]|\([^()]*\)|\{[^{}]*\}|\S*[/\\%]\S*"""
_DTYPE = r"\b(?:b?float|u?int|complex|bool|half|double|long|short|byte|char|pred|DT_)"
_NUMBER = r"-?\w*\d[\w.]*"
_DETAILS = re.compile(
    rf"{_QUOTED}|\u2018.*?\u2019|\bDT_\w+|{_DTYPE}(?:float|double|half|tensor|_t)?\b|{_NUMBER}", re.IGNORECASE
)
# Format 1 also left out each word that only starts like a dtype, such as "internal".
_FORMAT_1_DETAILS = re.compile(rf"{_QUOTED}|{_DTYPE}\w*|{_NUMBER}", re.IGNORECASE)
_KEY_WORDS = 14
_FIRST_WORDS = 8
# A message this short, such as a bare assertion's, says too little without the place that raised it.
_TERSE_WORDS = 5


def _words(message: str, details: re.Pattern[str]) -> list[str]:
    for _ in range(2):  # brackets nest
        message = details.sub(" ", message)
    return re.findall(r"[A-Za-z_]+", message)[:_KEY_WORDS]


def _exception_key(summary: str, origin: str, details: re.Pattern[str]) -> str:
    name, _, message = summary.partition(":")
    words = _words(message, details)
    return f"{name}: {' '.join(words)}" + (f" at {origin}" if len(words) < _TERSE_WORDS else "")


def error_key(failure: Failure | None) -> str:
    if failure is None:
        return ""
    if failure.kind == "exception":
        return _exception_key(failure.summary, failure.origin, _DETAILS)
    if failure.kind == "hang":
        return "hang"
    ending, _, last_words = failure.summary.partition(":")
    return " ".join(["crash:", ending, *_words(last_words, _DETAILS), "at", failure.origin or "the program"])


def first_words(key: str) -> str:
    """Of an exception's key. One check often has several endings, by what it goes on to list."""
    return " ".join(key.split(" ")[:_FIRST_WORDS])


def format_1_error_key(summary: str, origin: str) -> str:
    """An exception as stored findings and known issues of format 1 quote it."""
    return _exception_key(summary, origin, _FORMAT_1_DETAILS)
