"""Reading and writing the files that users keep: one clear message for a bad one, and no half-written one."""

import json
import os
import stat
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from oracles.caps import MAX_FILE_BYTES
from oracles.errors import InputError

Model = TypeVar("Model", bound=BaseModel)


def read_text(path: Path) -> str:
    try:
        status = path.stat()
        if stat.S_ISCHR(status.st_mode) or stat.S_ISBLK(status.st_mode):
            raise InputError(f"{path}: is a device, not a file")
        if status.st_size > MAX_FILE_BYTES:
            raise InputError(f"{path}: larger than {MAX_FILE_BYTES // 2**20} MiB")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise ValueError(f"the key {Counter(key for key, _ in pairs).most_common(1)[0][0]!r} appears twice")
    return members


def read_json(path: Path) -> object:
    try:
        return json.loads(read_text(path), object_pairs_hook=_unique_keys)
    except ValueError as error:
        raise InputError(f"{path}: not valid JSON: {error}") from None
    except RecursionError:
        raise InputError(f"{path}: nested too deeply") from None


def describe(error: ValidationError) -> str:
    """The first problem, as `field.path[0]: message`."""
    # A mistyped key is both unknown and missing. The unknown one is what the user typed.
    problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in problem["loc"]).lstrip(".")
    message = "unknown field" if problem["type"] == "extra_forbidden" else problem["msg"].removeprefix("Value error, ")
    return f"{place}: {message}" if place else message


def parse_versioned(model: type[Model], content: object, path: Path, newest: int) -> Model:
    """Validate a file's content, after checking that this release knows its format."""
    version = content.get("format") if isinstance(content, dict) else None
    if type(version) is not int or version < 1:
        raise InputError(f"{path}: format: needs a version number, such as {newest}")
    if version > newest:
        raise InputError(f"{path}: format: {version} is newer than this release reads ({newest}); upgrade tensorparity")
    try:
        return model.model_validate(content)
    except ValidationError as error:
        raise InputError(f"{path}: {describe(error)}") from None


@contextmanager
def naming_the_file(path: Path) -> Iterator[None]:
    """The error of a write to a full disk does not say which file it was."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


def write_text(path: Path, text: str) -> None:
    """Replace `path` in one step, so that a killed run or a full disk leaves the old content."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with naming_the_file(path):
            partial.write_text(text, encoding="utf-8", errors="backslashreplace")
            partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
