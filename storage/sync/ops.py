"""Applying ops: each in its own transaction, which also records its id, so at most once."""

import dataclasses
from dataclasses import dataclass
from typing import Any, Literal, assert_never
from uuid import UUID

from psycopg.types.json import Jsonb

from patchdiff_hub.protocol.callers import Caller
from patchdiff_hub.protocol.graph.validation import check_change_id
from patchdiff_hub.protocol.refusals import Json, Refusal
from patchdiff_hub.protocol.sync import ops
from patchdiff_hub.protocol.sync.fields import Fields, shown
from patchdiff_hub.protocol.sync.records import Document, Edge, Node
from patchdiff_hub.storage import workspaces
from patchdiff_hub.storage.database import Connection, load_queries
from patchdiff_hub.storage.graph import audit
from patchdiff_hub.storage.sync import documents

SQL = load_queries(__file__)

Result = Literal["applied", "exists", "absent", "duplicate"]
_SUBJECTS = ("change_id", "from_change_id", "to_change_id")


def apply_each(connection: Connection, name: str, caller: Caller, batch: list[Any]) -> list[Json]:
    """A result for each op. One that is rejected leaves no trace, and does not stop the others."""
    known = workspaces.find(connection, name)
    results = []
    for raw in batch:
        op_id = raw.get("op_id") if isinstance(raw, dict) else None
        answer: Json = {"op_id": op_id if isinstance(op_id, str) else ""}
        try:
            with connection.transaction():
                workspace = known or workspaces.find_or_create(connection, name)
                answer["result"] = _Applier(connection, workspace.id, caller).once(Fields(raw))
            known = workspace
        except Refusal as refusal:
            answer |= {"result": "rejected", "reason": refusal.message}
        results.append(answer)
    return results


@dataclass(frozen=True)
class _Applier:
    connection: Connection
    workspace_id: UUID
    caller: Caller

    def once(self, row: Fields) -> Result:
        op_id, op = row.need("op_id", check_change_id), ops.read_op(row)
        kind = row.raw["kind"]
        # First, so that a second sender of this op waits here for the outcome.
        if not self._run("record", op_id=op_id, kind=kind):
            return "duplicate"
        result = self._apply(op)
        if result == "applied":
            subjects = {key: found for key in _SUBJECTS if (found := row.reference(key))}
            details = subjects | {"op_id": op_id}
            audit.record(self.connection, self.workspace_id, self.caller, kind, details)
        return result

    def _apply(self, op: ops.Op) -> Result:
        match op:
            case ops.CreateNode():
                return self._create_node(op.node)
            case ops.UpdateNode():
                return self._update_node(op)
            case ops.DeleteNode():
                return self._delete_node(op)
            case ops.CreateEdge():
                return self._create_edge(op.edge)
            case ops.DeleteEdge():
                return self._delete_edge(op.edge)
            case ops.AttachDocument():
                return self._attach(op.document)
            case ops.DetachDocument():
                return "applied" if self._run("detach", op) else "absent"
            case ops.DescribeDocument():
                return self._describe(op)
            case _:
                assert_never(op)

    def _create_node(self, node: Node) -> Result:
        if self._run("add_node", node):
            return "applied"
        held = ops.require_live(self._lock(node.change_id).get(node.change_id), node.change_id)
        if held.node_type != node.node_type:
            raise Refusal("conflict", f"The hub's node {shown(held.change_id)} has another type.")
        return "exists"

    def _update_node(self, op: ops.UpdateNode) -> Result:
        held = self._lock(op.change_id).get(op.change_id)
        node = ops.updated(held, op)
        if node == held:
            return "exists"
        self._run("update_node", node)
        return "applied"

    def _delete_node(self, op: ops.DeleteNode) -> Result:
        if self._run("add_remains", ops.remains(op), at=op.at):
            return "absent"
        held = self._lock(op.change_id)[op.change_id]
        if not held.deleted_at:
            ops.require_unchanged(held, op)
        self._run("delete_node", change_id=op.change_id, at=op.at)
        return "absent" if held.deleted_at else "applied"

    def _create_edge(self, edge: Edge) -> Result:
        held = self._lock(edge.from_change_id, edge.to_change_id)
        for end in (edge.from_change_id, edge.to_change_id):
            ops.require_live(held.get(end), end)
        if not self._run("add_edge", edge):
            return "exists"
        if (True,) in self._run("lift_tombstone", edge):
            raise Refusal("deleted", "This edge was unlinked on the hub after it was made here.")
        return "applied"

    def _delete_edge(self, edge: Edge) -> Result:
        self._lock(edge.from_change_id, edge.to_change_id)
        removed = self._run("delete_edge", edge)
        if (True,) in removed:
            raise Refusal("conflict", "This edge was made on the hub after it was unlinked here.")
        self._run("add_tombstone", edge)
        return "applied" if removed else "absent"

    def _attach(self, document: Document) -> Result:
        assert document.content_hash
        documents.lock(self.connection, document.content_hash)
        owner = document.node_change_id
        ops.require_live(self._lock(owner).get(owner), owner)
        if not self._run("attach", document):
            self._attached(document.change_id)
            return "exists"
        grant = self.caller.grant
        documents.link_bytes(self.connection, self.workspace_id, grant, [document.change_id])
        return "applied"

    def _describe(self, op: ops.DescribeDocument) -> Result:
        description, source = self._attached(op.change_id)
        ops.require_held("description", description, op.was_description, op.description)
        if (description, source) == (op.description, op.description_source or source):
            return "exists"
        self._run("describe", op)
        return "applied"

    def _attached(self, change_id: str) -> tuple[Any, ...]:
        for row in self._run("lock_document", change_id=change_id):
            return row
        raise Refusal("not_found", f"The document {shown(change_id)} is unknown or detached.")

    def _lock(self, *change_ids: str | None) -> dict[str | None, Node]:
        rows = self._run("lock_nodes", one=change_ids[0], other=change_ids[-1])
        return {node.change_id: node for node in (Node(*row) for row in rows)}

    def _run(self, query: str, record: Any = None, /, **values: Any) -> list[tuple[Any, ...]]:
        """Run a query whose parameters are a record's fields, and return its rows."""
        for field in dataclasses.fields(record) if record else ():
            value = getattr(record, field.name)
            values[field.name] = Jsonb(value) if isinstance(value, dict) else value
        cursor = self.connection.execute(SQL[query], values | {"workspace": self.workspace_id})
        return cursor.fetchall() if cursor.description else []
