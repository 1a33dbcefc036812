-- name: begin
-- Every search reads a GIN index's whole list of new entries, which may reach 4 MB by default.
SET LOCAL gin_pending_list_limit = '256kB'

-- name: hold
SELECT id, workspace_id, change_id, node_type, title, description, status, deleted_at
FROM decision_nodes WHERE id = ANY(%s) ORDER BY id FOR NO KEY UPDATE

-- name: by_change_id
SELECT id, workspace_id, change_id, node_type, title, description, status, deleted_at
FROM decision_nodes WHERE workspace_id = %s AND change_id = %s

-- name: resolve
SELECT coalesce(
    (SELECT id FROM decision_nodes WHERE workspace_id = %(workspace)s AND id = %(id)s),
    (SELECT id FROM decision_nodes WHERE workspace_id = %(workspace)s AND change_id = %(change_id)s)
)

-- name: add_nodes
INSERT INTO decision_nodes (
    workspace_id, id, change_id, node_type, title, description, status, metadata,
    inserted_at, updated_at
)
SELECT %s, id, change_id, node_type, title, description, status, metadata, at, at
FROM (
    SELECT *, clock_timestamp() AS at FROM jsonb_to_recordset(%s) AS given (
        id uuid, change_id text, node_type text, title text, description text, status text,
        metadata jsonb
    )
) AS node
ON CONFLICT (workspace_id, change_id) DO NOTHING

-- name: add_edges
INSERT INTO decision_edges (
    workspace_id, id, from_node_id, to_node_id, edge_type, rationale, from_change_id, to_change_id
)
SELECT %s, edge.*,
       (SELECT change_id FROM decision_nodes WHERE id = edge.from_node_id),
       (SELECT change_id FROM decision_nodes WHERE id = edge.to_node_id)
FROM jsonb_to_recordset(%s)
    AS edge (id uuid, from_node_id uuid, to_node_id uuid, edge_type text, rationale text)
ON CONFLICT (from_node_id, to_node_id, edge_type) DO NOTHING

-- name: edges
SELECT edge_type, id FROM decision_edges WHERE from_node_id = %s AND to_node_id = %s ORDER BY 1

-- name: unlink
DELETE FROM decision_edges WHERE workspace_id = %s AND id = %s

-- name: leave_tombstone
INSERT INTO edge_tombstones (workspace_id, from_change_id, to_change_id, edge_type)
VALUES (%s, %s, %s, %s)
ON CONFLICT (workspace_id, from_change_id, to_change_id, edge_type)
DO UPDATE SET deleted_at = excluded.deleted_at

-- name: lift_tombstone
DELETE FROM edge_tombstones
WHERE (workspace_id, from_change_id, to_change_id, edge_type) = (
    SELECT workspace_id, from_change_id, to_change_id, edge_type
    FROM decision_edges WHERE workspace_id = %s AND id = %s
)

-- name: update
UPDATE decision_nodes SET
    title = coalesce(%(title)s, title),
    description = coalesce(%(description)s, description),
    status = coalesce(%(status)s, status),
    metadata = (metadata || %(merge)s) - %(removed)s::text[],
    updated_at = clock_timestamp()
WHERE id = %(id)s
RETURNING length(metadata::text)

-- name: delete
UPDATE decision_nodes SET (deleted_at, updated_at) = (SELECT at, at FROM clock_timestamp() AS at)
WHERE id = %s
