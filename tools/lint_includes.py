"""Checks that the includes of the given files point the right way. Run it from the project's root.

tools -> actors -> {runtime, storage, config} -> messages. Subsystems under actors/ meet only in
actors/root, and rules build without CAF.
"""

import functools
import re
import sys
from pathlib import Path
from typing import Iterator

MIDDLE = {"runtime", "storage", "config"}
MAY_INCLUDE: dict[str, set[str]] = {
    "messages": set(),
    **{layer: {"messages"} for layer in MIDDLE},
    "actors": {"messages", *MIDDLE},
    "tools": {"messages", *MIDDLE, "actors"},
    "tests": {"messages", *MIDDLE, "actors", "tools"},
}
INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)[>"]')


@functools.cache
def includes_of(file: Path) -> list[tuple[int, Path]]:
    """What a file includes, by line. A file of the project is named from the project's root."""
    found = []
    for number, line in enumerate(file.read_text(errors="replace").splitlines(), 1):
        if match := INCLUDE.match(line):
            own = [path.resolve() for path in (file.parent / match[1], Path(match[1]))
                   if path.is_file() and path.resolve().is_relative_to(Path.cwd())]
            found.append((number, own[0].relative_to(Path.cwd()) if own else Path(match[1])))
    return found


def reached_from(file: Path) -> set[Path]:
    """The file, and all that it includes directly or through the project's headers."""
    reached = {file}
    waiting = [file]
    while waiting:
        if (current := waiting.pop()).is_file():
            fresh = {header for _, header in includes_of(current)} - reached
            reached |= fresh
            waiting += fresh
    return reached


def objection(file: Path, header: Path) -> str | None:
    if "rules" in file.parts and any(path.parts[0] == "caf" for path in reached_from(header)):
        return "rules build without CAF"
    if not header.is_file():
        return None
    layer, other = file.parts[0], header.parts[0]
    if other != layer and other not in MAY_INCLUDE[layer]:
        return f"{layer}/ may not include {other}/"
    if layer == other == "actors" and file.parts[1] != "root":
        if header.parts[1] not in (file.parts[1], "support"):
            return "subsystems meet only through messages/ and storage/"
    return None


def faults_in(file: Path) -> Iterator[str]:
    if file.parts[0] not in MAY_INCLUDE:
        yield f"{file}: its folder has no place among the layers"
        return
    for number, header in includes_of(file):
        if reason := objection(file, header):
            yield f"{file}:{number}: includes {header}, but {reason}"


if __name__ == "__main__":
    faults = [fault for name in sys.argv[1:] for fault in faults_in(Path(name))]
    sys.exit("\n".join(faults) or 0)
