"""Runs clang-tidy on the given sources in parallel, and remembers which passed.

A pass is kept under a hash of all that decides it, in which the checkout's path has no part, so
that a fresh clone checks only what has changed. Run it from the project's root, with build/
configured.
"""

import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lint_includes import reached_from

# Version 22 skips the system's headers, and so takes a third of the time of 19.
# The flags are g++'s, and clang reports deprecations within g++ 12's own headers.
TIDY = ["clang-tidy-22", "-p", "build", "--quiet", "--extra-arg=-Wno-unknown-warning-option",
        "--extra-arg=-Wno-deprecated-declarations"]
PASSES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "muster" / "tidy"


def compile_commands() -> dict[Path, str]:
    """By source file, with the checkout's path taken out."""
    commands = {}
    for entry in json.loads(Path("build/compile_commands.json").read_text()):
        root = entry["directory"].rpartition("/build")[0]
        commands[Path(entry["file"]).relative_to(root)] = entry["command"].replace(root, "")
    return commands


def tool_version() -> str:
    # The other lines name this machine's processor.
    report = subprocess.check_output([TIDY[0], "--version"], text=True)
    return "".join(line for line in report.splitlines() if "version" in line)


def mark_of(source: Path, command: str, version: str) -> Path:
    """The file whose existence says that the source passes as it is now."""
    digest = hashlib.sha256(repr((version, TIDY, command)).encode())
    configs = {folder / ".clang-tidy" for folder in source.parents}
    for file in sorted(reached_from(source) | configs):
        if file.is_file():
            digest.update(repr((str(file), file.read_bytes())).encode())
    return PASSES / digest.hexdigest()


def check(source: Path, mark: Path) -> bool:
    run = subprocess.run([*TIDY, str(source)], stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                         text=True, errors="replace")
    if run.returncode != 0:
        print(f"{source}: FAILED\n{run.stdout}", flush=True)
        return False
    mark.touch()
    print(f"{source}: ok", flush=True)
    return True


def main(sources: list[Path]) -> int:
    commands = compile_commands()
    if unbuilt := [source for source in sources if source not in commands]:
        sys.exit("\n".join(f"{source}: no CMake target builds it" for source in unbuilt))
    PASSES.mkdir(parents=True, exist_ok=True)
    version = tool_version()
    marks = {source: mark_of(source, commands[source], version) for source in sources}
    due = {source: mark for source, mark in marks.items() if not mark.exists()}
    print(f"clang-tidy: {len(due)} to check, {len(marks) - len(due)} unchanged", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        outcomes = list(pool.map(check, due.keys(), due.values()))
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main([Path(name) for name in sys.argv[1:]]))
