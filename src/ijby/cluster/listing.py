"""Which files a path, a folder or a pattern stands for."""

import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from typing import Any

from fsspec.implementations.local import LocalFileSystem

from ijby.errors import InvalidError, shown

_WILDCARD = re.compile(r"[*?[]")


def paths_in(system: Any, path: str) -> list[str]:
    """In the order of their names, in which numbers count by value: part-2, then part-10."""
    system.invalidate_cache()
    is_pattern = bool(_WILDCARD.search(path)) and not system.exists(path)
    if not is_pattern and system.info(path)["type"] != "directory":
        return [path]
    root = os.path.dirname(_WILDCARD.split(path)[0]) if is_pattern else path
    if isinstance(system, LocalFileSystem):
        pattern = path[len(root) :].strip("/").split("/") if is_pattern else []
        paths = set(_matches_here(root, pattern) if os.path.exists(root) else ())
        _check_each_folder_once(paths)
    else:
        found = system.glob(path, detail=True) if is_pattern else {path: {"type": "directory"}}
        paths = {
            inner
            for name, info in found.items()
            for inner in (system.find(name) if info["type"] == "directory" else [name])
            if _holds_rows(inner[len(root) :])
        }
    return sorted(paths, key=_by_numbers)


def _matches_here(folder: str, pattern: Sequence[str]) -> Iterator[str]:
    """The files at or below whatever matches. fsspec would lose rows without a word, as it passes
    over folders that are links, and those that it cannot read.
    """
    first, *rest = pattern or ["*"]
    if first == "**":
        yield from _matches_here(folder, rest)
        rest = list(pattern)
    with os.scandir(folder) as entries:
        matching = [entry for entry in entries if fnmatch(entry.name, first)]
    for entry in matching:
        path = f"{folder.rstrip('/')}/{entry.name}"
        if not _is_hidden_folder(entry.name) and entry.is_dir():
            yield from _matches_here(path, rest)
        elif not rest and _holds_rows(entry.name):
            yield path


def _check_each_folder_once(paths: set[str]) -> None:
    seen: dict[str, str] = {}
    for folder in sorted(set(map(os.path.dirname, paths))):
        if (other := seen.setdefault(os.path.realpath(folder), folder)) != folder:
            raise InvalidError(
                f"{shown(other)} and {shown(folder)} are one folder, by a link, so its rows would "
                "count twice. Give a pattern that matches only one, or a list."
            )


def _holds_rows(path: str) -> bool:
    """Not _SUCCESS, .part-0.crc, or the empty objects that stand for folders in an object store."""
    *folders, name = path.split("/")
    is_marker = not name or name.endswith("_$folder$")
    return not (is_marker or name.startswith((".", "_")) or any(map(_is_hidden_folder, folders)))


def _is_hidden_folder(name: str) -> bool:
    return name.startswith((".", "_")) and "=" not in name


def _by_numbers(path: str) -> tuple[list[str | int], str]:
    runs = re.split(r"([0-9]+)", path)
    return [int(run) if at % 2 else run for at, run in enumerate(runs)], path
