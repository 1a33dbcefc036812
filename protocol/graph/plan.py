"""The nodes and edges that one write adds, worked out before its transaction starts."""

from dataclasses import dataclass, field
from typing import Any
from uuid import UUID, uuid4

from patchdiff_hub.protocol.graph.vocabulary import EdgeType, NodeType, Status, default_status
from patchdiff_hub.protocol.refusals import Json


@dataclass(frozen=True, slots=True)
class NewNode:
    id: UUID
    change_id: str
    node_type: NodeType
    title: str
    description: str | None
    status: Status
    metadata: Json


@dataclass(frozen=True, slots=True)
class NewEdge:
    from_node_id: UUID
    to_node_id: UUID
    edge_type: EdgeType = "leads_to"
    rationale: str | None = None
    id: UUID = field(default_factory=uuid4)


@dataclass
class Plan:
    branch: str | None
    common: Json = field(default_factory=dict)  # Metadata for every node.
    nodes: list[NewNode] = field(default_factory=list)
    edges: list[NewEdge] = field(default_factory=list)

    def add(
        self,
        node_type: NodeType,
        title: str,
        description: str | None = None,
        status: Status | None = None,
        *,
        under: UUID | None = None,
        change_id: str | None = None,
        **metadata: Any,
    ) -> NewNode:
        """Add a node, which `under` leads to. Metadata that is None is left out."""
        metadata |= self.common | {"branch": self.branch or None}
        node = NewNode(
            uuid4(),
            change_id or str(uuid4()),
            node_type,
            title,
            description,
            status or default_status(node_type),
            {key: value for key, value in metadata.items() if value is not None},
        )
        self.nodes.append(node)
        if under:
            self.link(under, node.id)
        return node

    def link(
        self,
        source: UUID,
        target: UUID,
        edge_type: EdgeType = "leads_to",
        rationale: str | None = None,
    ) -> NewEdge:
        self.edges.append(NewEdge(source, target, edge_type, rationale))
        return self.edges[-1]
