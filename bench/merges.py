"""Replay real merges through the hub's merge and `git merge-file`, and compare with history.

    python bench/merges.py CORPUS [--show]

CORPUS is JSON lines, plain or .xz, with `repository`, `path`, `base`, `ours`, `theirs` and
`committed`. docs/merging.md has the figures and says how to read them.
"""

import argparse
import difflib
import json
import lzma
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

from patchdiff_hub.protocol.merge import Conflicts, Merged, merge
from patchdiff_hub.protocol.text import split_lines, to_lf

OUTCOMES = ("the committed text", "git's text, not the committed", "another text", "a conflict")


def git_merge(folder: Path, base: str, ours: str, theirs: str) -> str | None:
    """What git merges the texts to, or None if it finds a conflict."""
    files = {"ours": ours, "base": base, "theirs": theirs}
    for name, text in files.items():
        (folder / name).write_bytes(text.encode())
    done = subprocess.run(["git", "merge-file", "-p", *files], cwd=folder, capture_output=True)
    if not 0 <= done.returncode <= 127:  # Up to there it counts conflicts.
        raise SystemExit(f"git merge-file failed: {done.stderr.decode()}")
    return None if done.returncode else done.stdout.decode()


def outcome(result: Merged | Conflicts, committed: str, git: str | None) -> str:
    if isinstance(result, Conflicts):
        return OUTCOMES[3]
    return OUTCOMES[0 if result.text == committed else 1 if result.text == git else 2]


def show(title: str, result: Merged | Conflicts, committed: str) -> None:
    print(f"=== {title}")
    if isinstance(result, Conflicts):
        print(*(region.message for region in result.regions), sep="\n")
    else:
        texts = split_lines(result.text), split_lines(committed)
        print("".join(difflib.unified_diff(*texts, "merged", "committed")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--show", action="store_true", help="print each merge that is worth a read")
    arguments = parser.parse_args()

    counts: Counter[tuple[bool, str]] = Counter()
    seconds: dict[str, list[float]] = {"the hub": [], "git, as a process": []}
    opener = lzma.open if arguments.corpus.suffix == ".xz" else open
    with opener(arguments.corpus, "rb") as rows, tempfile.TemporaryDirectory() as folder:
        for number, row in enumerate(map(json.loads, rows), 1):
            *texts, committed = (to_lf(row[key]) for key in ("base", "ours", "theirs", "committed"))
            started = time.perf_counter()
            result = merge(row["path"], *texts)
            between = time.perf_counter()
            git = git_merge(Path(folder), *texts)
            seconds["the hub"].append(between - started)
            seconds["git, as a process"].append(time.perf_counter() - between)

            clean, found = git is not None, outcome(result, committed, git)
            counts[clean, found] += 1
            if arguments.show and found != OUTCOMES[0] and (clean or isinstance(result, Merged)):
                show(f"line {number}: {row['repository']} {row['path']}", result, committed)

    print("| The hub gives | Where git merges | Where git conflicts |\n| --- | ---: | ---: |")
    for found in OUTCOMES:
        print(f"| {found} | {counts[True, found]} | {counts[False, found]} |")
    for name, times in seconds.items():
        print(f"Median for {name}: {statistics.median(times) * 1000:.1f} ms")


if __name__ == "__main__":
    main()
