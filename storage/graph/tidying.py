"""What a graph's keeper should look at. Nothing here changes the graph."""

import heapq
from collections.abc import Iterator
from uuid import UUID

from patchdiff_hub.protocol.graph import tidying
from patchdiff_hub.protocol.graph.questions import keywords
from patchdiff_hub.protocol.refusals import Json
from patchdiff_hub.storage.database import Connection, load_queries
from patchdiff_hub.storage.graph.rows import rows

SQL = load_queries(__file__)

CANDIDATE_NODES = (
    25  # From each source: shared words, the same branch, shared files, the same hour.
)
SCANNED_NODES = 2_000  # Of those that share a word. Words this common say little.


def suggest_parents(connection: Connection, node_id: UUID, most: int) -> list[Json]:
    """Nodes that this one probably belongs under, never one of its own descendants."""
    (node,) = rows(connection, SQL["child"], id=node_id)
    candidates = rows(
        connection,
        SQL["candidate_parents"],
        **node,
        words=keywords(node["title"]),
        limit=CANDIDATE_NODES,
        scanned=SCANNED_NODES,
    )
    return tidying.rank_parents(node["node_type"], candidates, most)


def duplicate_goals(
    connection: Connection, workspace: UUID, similarity: float, max_nodes: int, max_pairs: int
) -> Json:
    goals, more = _standing(connection, workspace, "goal", max_nodes)
    report = _best(_pairs(goals, similarity), max_pairs, more)
    for pair in report["findings"]:
        first, second = (goal["title"] for goal in pair["nodes"])
        pair |= tidying.label_duplicates(first, second, pair["similarity"], pair.pop("linked"))
    return report


def competing_decisions(
    connection: Connection, workspace: UUID, similarity: float, max_nodes: int, max_pairs: int
) -> Json:
    """Decisions on much the same matter that both stand, and of which neither follows the other."""
    decisions, more = _standing(connection, workspace, "decision", max_nodes)
    unlinked = (pair for pair in _pairs(decisions, similarity) if not pair.pop("linked"))
    return _best(unlinked, max_pairs, more)


def stale_actions(connection: Connection, workspace: UUID, days: int, most: int) -> Json:
    found = rows(connection, SQL["stale_actions"], workspace=workspace, days=days, limit=most + 1)
    return {"findings": found[:most], "truncated": len(found) > most}


def _standing(
    connection: Connection, workspace: UUID, node_type: str, most: int
) -> tuple[list[Json], bool]:
    found = rows(connection, SQL["standing"], workspace=workspace, type=node_type, limit=most + 1)
    return found[:most], len(found) > most


def _pairs(nodes: list[Json], threshold: float) -> Iterator[Json]:
    trigrams = [node.pop("trigrams") for node in nodes]
    below = [set(node.pop("below")) for node in nodes]
    for similarity, newer, older in tidying.similar_pairs(trigrams, threshold):
        yield {
            "nodes": [nodes[older], nodes[newer]],
            "similarity": round(similarity, 3),
            "linked": nodes[newer]["id"] in below[older] or nodes[older]["id"] in below[newer],
        }


def _best(pairs: Iterator[Json], most: int, more: bool) -> Json:
    best = heapq.nlargest(most + 1, pairs, key=lambda pair: pair["similarity"])
    return {"findings": best[:most], "truncated": more or len(best) > most}
