"""Search beside ripgrep, on copies of Python's standard library.

Run `python bench/search.py [--files 20000]`, with `rg` on the PATH.
"""

import argparse
import resource
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

from patchdiff_hub.protocol.limits import MIB
from patchdiff_hub.storage.tree import SearchQuery, Tree, search

QUERIES = [
    SearchQuery("no_such_name"),
    SearchQuery("NO_such_name", ignore_case=True),
    SearchQuery("def rawdecode"),
    SearchQuery("self"),
    SearchQuery("def make_archive("),
    SearchQuery(r"def\s+\w+_quux\(", regex=True),
    SearchQuery(r"\w+_quux\(", regex=True),
    SearchQuery(r"^class \w+Quux\b", regex=True),
    SearchQuery(r"quux_one|zebra_two|third_absent", regex=True),
    SearchQuery(r"[A-Z]{12,}\d{3}", regex=True),
]


def copy_library(root: Path, files: int) -> int:
    library = Path(sysconfig.get_path("stdlib"))
    sources = [path for path in sorted(library.rglob("*.py")) if "site-packages" not in path.parts]
    size = 0
    for index in range(files):
        copy, source = index // len(sources), sources[index % len(sources)]
        target = root / f"copy{copy}" / source.relative_to(library)
        target.parent.mkdir(parents=True, exist_ok=True)
        size += target.write_bytes(source.read_bytes())
    subprocess.run(["git", "init", "-q", root], check=True)
    return size


def ripgrep(root: Path, query: SearchQuery) -> None:
    options = ["-n", *([] if query.regex else ["-F"]), *(["-i"] if query.ignore_case else [])]
    done = subprocess.run(["rg", *options, "-e", query.pattern, root], stdout=subprocess.DEVNULL)
    if done.returncode > 1:
        sys.exit("ripgrep failed.")


def milliseconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return (time.perf_counter() - started) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=20_000)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    if not shutil.which("rg"):
        sys.exit("Install ripgrep to run this benchmark.")
    with tempfile.TemporaryDirectory() as directory:
        root = Path(directory)
        print(f"{options.files:,} files, {copy_library(root, options.files) / MIB:.0f} MiB")
        tree = Tree(root)
        print(f"first listing {milliseconds(tree.paths):.0f} ms", end=", ")
        print(f"later {median(milliseconds(tree.paths) for _ in range(options.rounds)):.0f} ms")
        print(f"{'pattern':36}{'files':>6}{'hub ms':>8}{'rg ms':>8}{'ratio':>7}")
        for query in QUERIES:
            ours, theirs = partial(search, tree, {}, query), partial(ripgrep, root, query)
            # In turns, so that both meet the same noise.
            rounds = [(milliseconds(ours), milliseconds(theirs)) for _ in range(options.rounds)]
            hub, rg = map(median, zip(*rounds, strict=True))
            found = ours()
            row = f"{query.pattern:36}{len(found.files):6}{hub:8.0f}{rg:8.0f}{hub / rg:7.1f}"
            print(row + ("  ran out of time" if found.timed_out else ""))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"peak memory {peak / (MIB if sys.platform == 'darwin' else 1024):.0f} MiB")


if __name__ == "__main__":
    main()
