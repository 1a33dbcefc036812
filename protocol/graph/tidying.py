"""Judgements that help to keep a graph tidy: likely parents, repeated goals, and stray cycles."""

import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from uuid import UUID

from patchdiff_hub.protocol.refusals import Json

SUGGESTION_WEIGHTS = {"text": 0.5, "flow": 0.2, "branch": 0.12, "files": 0.1, "recency": 0.08}
RECENCY_HALF_SECONDS = 3_600  # A parent is most often written in the same sitting as its child.
MERGE_SIMILARITY = 0.85

# How well each type of parent fits a child, in goal > option > decision > action > outcome.
FLOW: dict[str, dict[str, float]] = {
    "option": {"goal": 1.0, "decision": 0.7},
    "decision": {"option": 1.0, "goal": 0.8, "revisit": 0.8, "observation": 0.4},
    "action": {"decision": 1.0, "goal": 0.6, "option": 0.5},
    "outcome": {"action": 1.0, "decision": 0.4, "goal": 0.3},
    "observation": {"goal": 0.8, "action": 0.8, "outcome": 0.6, "decision": 0.6},
    "revisit": {"observation": 1.0, "outcome": 0.8, "decision": 0.8},
}

# Alike as two titles may be, these set them apart: "phase 1" and "phase 2", "use" and "never use".
_CONTRAST = re.compile(r"\d+|\b(?:not?|never|without|remove|disable|stop)\b|n['\u2019]t\b")


def rank_parents(node_type: str, candidates: Iterable[Json], most: int) -> list[Json]:
    """The best candidates, by their `text`, `same_branch`, `shared_files` and `seconds_apart`."""
    ranked = []
    for candidate in candidates:
        shown = dict(candidate)
        signals = {
            "text": shown.pop("text"),
            "flow": FLOW.get(node_type, {}).get(shown["node_type"], 0.0),
            "branch": float(shown.pop("same_branch")),
            "files": min(shown.pop("shared_files") / 2, 1.0),
            "recency": 1 / (1 + shown.pop("seconds_apart") / RECENCY_HALF_SECONDS),
        }
        score = sum(SUGGESTION_WEIGHTS[name] * value for name, value in signals.items())
        rounded = {name: round(value, 2) for name, value in signals.items()}
        ranked.append(shown | {"score": round(score, 3), "signals": rounded})
    return heapq.nlargest(most, ranked, key=lambda parent: parent["score"])


def similar_pairs(
    trigrams: Sequence[Sequence[str]], threshold: float
) -> Iterator[tuple[float, int, int]]:
    """The places of any two titles that share enough of their trigrams, as pg_trgm counts it."""
    bits: dict[str, int] = {}
    masks = [sum(1 << bits.setdefault(gram, len(bits)) for gram in set(each)) for each in trigrams]
    sizes = [mask.bit_count() for mask in masks]
    for first, second in combinations(range(len(masks)), 2):
        if shared := (masks[first] & masks[second]).bit_count():
            similarity = shared / (sizes[first] + sizes[second] - shared)
            if similarity >= threshold:
                yield similarity, first, second


def label_duplicates(first: str, second: str, similarity: float, linked: bool) -> Json:
    """What to do about two goals with similar titles, and why."""
    if linked:
        return {"label": "keep_separate", "reason": "An edge already relates them."}
    if _CONTRAST.findall(first.lower()) != _CONTRAST.findall(second.lower()):
        return {"label": "keep_separate", "reason": "They differ in a number or a negation."}
    if similarity >= MERGE_SIMILARITY:
        return {"label": "merge", "reason": "Their titles are all but the same."}
    return {"label": "uncertain", "reason": "Their titles are alike. Read both."}


def on_cycles(edges: Iterable[tuple[UUID, UUID]]) -> list[UUID]:
    """The nodes that lead to a cycle: what is left when leaves are plucked until none remain."""
    parents = defaultdict(list)
    children: Counter[UUID] = Counter()
    for source, target in edges:
        parents[target].append(source)
        children[source] += 1
    leaves = [node for node in parents if not children[node]]
    while leaves:
        for parent in parents[leaves.pop()]:
            children[parent] -= 1
            if not children[parent]:
                leaves.append(parent)
    return list(+children)
