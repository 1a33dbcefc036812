"""The decision graph's speed and recall, through a real hub on loopback.

python bench/graph.py                 speed on a generated graph, beside plain SQL scans
python bench/graph.py --recall FILE   how often four words of a title find its node
"""

import multiprocessing
import random
import re
import statistics
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from pydoc_data.topics import topics

import click
import orjson
import psycopg

from patchdiff_hub.hub.client import HubClient

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.hubs import HubProcess

CHAIN = ("goal", "option", "decision", "action", "outcome", "observation")
BRANCH_NODES = 8_000

# The peers: what one would write with no index and no ranking, timed without HTTP or MCP.
SCAN = """
    SELECT id, title FROM decision_nodes WHERE title ILIKE %(p)s OR description ILIKE %(p)s
    ORDER BY inserted_at DESC LIMIT 100
"""
SCAN_ANY = """
    SELECT id, title FROM decision_nodes WHERE concat(title, ' ', description) ILIKE ANY(%(p)s)
    ORDER BY similarity(title, %(q)s) DESC LIMIT 15
"""


def generate(count, rng):
    """Chains from goal to observation, in English words at the frequencies of Python's manual."""
    vocabulary = re.findall(r"[a-z]{2,}", " ".join(topics.values()).lower())
    start = datetime(2025, 1, 1, tzinfo=UTC)
    nodes, edges = [], []
    for number in range(count):
        at = (start + timedelta(minutes=number)).isoformat()
        metadata = {"branch": f"branch-{number // BRANCH_NODES}", "confidence": 80}
        if CHAIN[number % len(CHAIN)] == "action":
            metadata["files"] = [f"src/{rng.choice(vocabulary)}.py"]
            metadata["commit"] = rng.randbytes(20).hex()
        # The manual has few distinct words, and a project coins more as long as it lives.
        coined = "".join(rng.choices(vocabulary, k=2))
        nodes.append(
            {
                "id": number,
                "change_id": f"node-{number}",
                "node_type": CHAIN[number % len(CHAIN)],
                "title": " ".join(rng.choices(vocabulary, k=9)),
                "description": " ".join([*rng.choices(vocabulary, k=19), coined]),
                "status": "completed",
                "metadata_json": orjson.dumps(metadata).decode(),
                "created_at": at,
                "updated_at": at,
            }
        )
        if number:
            parent = number - 1 if number % len(CHAIN) else rng.randrange(number)
            ends = {"from_node_id": parent, "to_node_id": number}
            edges.append({"id": number, **ends, "edge_type": "leads_to", "created_at": at})
    return {"nodes": nodes, "edges": edges}


def four_words(title, rng):
    words = title.split()
    return " ".join(words[place] for place in sorted(rng.sample(range(len(words)), 4)))


def edit_until(stop, latencies, url, token, workspace):
    """An editing agent, in a process of its own so that parsing a large reply does not delay it."""
    client, taken = HubClient(url, token, "editor", workspace=workspace), []
    while not stop.wait(0.02):
        edits = [{"op": "replace", "path": "a.txt", "old": "end", "new": "x\nend"}]
        started = time.perf_counter()
        client.call("patchdiff_edit", edits=edits)
        taken.append(time.perf_counter() - started)
    latencies.put(taken)


@contextmanager
def editing(repo):
    """Yields a list that holds the editor's latencies once the block has ended."""
    stop, latencies, taken = multiprocessing.Event(), multiprocessing.Queue(), []
    target = (repo.hub.url, repo.hub.token, repo.name)
    editor = multiprocessing.Process(target=edit_until, args=(stop, latencies, *target))
    editor.start()
    try:
        time.sleep(0.5)
        yield taken
    finally:
        stop.set()
        taken += latencies.get(timeout=60)
        editor.join()


def timed(work, inputs):
    taken = []
    for each in inputs:
        started = time.perf_counter()
        work(each)
        taken.append(time.perf_counter() - started)
    return taken


def spread(taken):
    return f"{statistics.median(taken) * 1e3:10.1f} {max(taken) * 1e3:9.1f}"


def speed(hub, directory, count):
    rng = random.Random(1)
    repo = hub.repo(directory / "bench", {"a.txt": "end\n"})
    client = repo.client("reader")
    graph = generate(count, rng)
    body = orjson.dumps({"workspace": repo.name, "graph": graph})
    titles = [node["title"] for node in rng.sample(graph["nodes"], 100)]
    words = [max(title.split(), key=len) for title in titles]
    questions = [four_words(title, rng) for title in titles]

    def measure(label, work, inputs):
        with editing(repo) as edits:
            taken = timed(work, inputs)
        click.echo(f"{label:34}{spread(taken)}  {spread(edits)}")

    click.echo(f"{f'{count:,} nodes; milliseconds':34}    median     worst  edit median     worst")
    measure("nothing (a sleep)", time.sleep, [2])
    measure("import", lambda data: client.request("POST", "/import", body=data).check(), [body])
    measure("search", lambda word: client.call("query_nodes", search=word), words)
    measure("ask_graph", lambda text: client.call("ask_graph", question=text), questions)
    for details in (False, True):
        measure(
            f"get_graph of {min(count, BRANCH_NODES):,}{', details' if details else ''}",
            lambda details: client.call(
                "get_graph", branch="branch-0", max_nodes=BRANCH_NODES, include_details=details
            ),
            [details] * 7,
        )
    with psycopg.connect(hub.database_url, autocommit=True) as peer:
        peer.execute("SET enable_indexscan = off; SET enable_bitmapscan = off")
        measure(
            "peer of search: a scan",
            lambda word: peer.execute(SCAN, {"p": f"%{word}%"}).fetchall(),
            words[:15],
        )
        measure(
            "peer of ask_graph: a sorted scan",
            lambda text: peer.execute(
                SCAN_ANY, {"p": [f"%{word}%" for word in text.split()], "q": text}
            ).fetchall(),
            questions[:15],
        )


def recall(hub, file):
    """Ask for every node that has four words in its title, with four of them chosen at random."""
    rng, workspace = random.Random(1), file.stem
    imported = hub.cli("import", file.resolve(), "--workspace", workspace)
    if imported.returncode:
        raise click.ClickException(imported.stderr)
    client, found = hub.client(workspace=workspace), Counter()
    for node in client.call("query_nodes", limit=10_000)["nodes"]:
        if len(node["title"].split()) >= 4:
            question = four_words(node["title"], rng)
            answer = client.call("ask_graph", question=question, include_context=False)["results"]
            peer = client.call("query_nodes", search=question, limit=10)["nodes"]
            found["asked"] += 1
            for name, listed in (("first", answer[:1]), ("top ten", answer[:10]), ("peer", peer)):
                found[name] += node["id"] in [each["id"] for each in listed]
    asked = found["asked"]
    click.echo(
        f"{file.name}: {asked} questions; first {found['first'] / asked:.1%}, top ten "
        f"{found['top ten'] / asked:.1%}; by substring search {found['peer'] / asked:.1%}"
    )


@click.command(help=__doc__)
@click.option("--nodes", default=30_000, show_default=True, type=click.IntRange(100))
@click.option("--recall", "files", multiple=True, type=click.Path(exists=True, path_type=Path))
def main(nodes, files):
    with tempfile.TemporaryDirectory() as directory, HubProcess(Path(directory) / "home") as hub:
        for file in files:
            recall(hub, file)
        if not files:
            speed(hub, Path(directory), nodes)


if __name__ == "__main__":
    main()
