"""The kinds of node and edge. Legacy values come in with old graphs, but no tool writes them."""

from typing import Annotated, Literal, get_args

from patchdiff_hub.protocol.arguments import About

NodeType = Literal["goal", "option", "decision", "action", "outcome", "observation", "revisit"]
Status = Literal["pending", "active", "completed", "rejected", "superseded", "abandoned"]
EdgeType = Literal["leads_to", "requires", "chosen", "rejected", "blocks", "enables", "took_from"]
Confidence = Annotated[int, About(low=0, high=100)]

StoredNodeType = Literal[NodeType, "feedback"]
StoredStatus = Literal[Status, "done"]

NODE_TYPES: tuple[str, ...] = get_args(StoredNodeType)
STATUSES: tuple[str, ...] = get_args(StoredStatus)
EDGE_TYPES: tuple[str, ...] = get_args(EdgeType)


def default_status(node_type: str) -> Status:
    return "completed" if node_type in ("outcome", "observation") else "pending"
