-- name: record
INSERT INTO applied_ops (workspace_id, op_id, kind) VALUES (%(workspace)s, %(op_id)s, %(kind)s)
ON CONFLICT DO NOTHING RETURNING 1

-- name: lock_nodes
-- In one order, so that two ops on the same pair cannot deadlock.
SELECT inserted_at, updated_at, deleted_at, change_id, node_type, title, description, status,
       metadata
FROM decision_nodes
WHERE id = ANY (ARRAY[
    (SELECT id FROM decision_nodes WHERE workspace_id = %(workspace)s AND change_id = %(one)s),
    (SELECT id FROM decision_nodes WHERE workspace_id = %(workspace)s AND change_id = %(other)s)
])
ORDER BY id FOR NO KEY UPDATE

-- name: add_node
INSERT INTO decision_nodes (
    workspace_id, change_id, node_type, title, description, status, metadata,
    inserted_at, updated_at
) VALUES (
    %(workspace)s, %(change_id)s, %(node_type)s, %(title)s, %(description)s, %(status)s,
    %(metadata)s, coalesce(%(created_at)s, now()), coalesce(%(updated_at)s, now())
)
ON CONFLICT (workspace_id, change_id) DO NOTHING RETURNING 1

-- name: add_remains
INSERT INTO decision_nodes (
    workspace_id, change_id, node_type, title, description, status, metadata, deleted_at
) VALUES (
    %(workspace)s, %(change_id)s, %(node_type)s, %(title)s, %(description)s, %(status)s,
    %(metadata)s, coalesce(%(at)s, now())
)
ON CONFLICT (workspace_id, change_id) DO NOTHING RETURNING 1

-- name: update_node
-- The hub's time and not the op's: a client that pulls takes a node only if it is newer.
UPDATE decision_nodes
SET title = %(title)s, description = %(description)s, status = %(status)s,
    metadata = %(metadata)s, deleted_at = NULL, updated_at = greatest(updated_at, clock_timestamp())
WHERE workspace_id = %(workspace)s AND change_id = %(change_id)s

-- name: delete_node
-- The op's time, which is what a later edit's is compared with.
UPDATE decision_nodes SET deleted_at = greatest(deleted_at, coalesce(%(at)s, now()))
WHERE workspace_id = %(workspace)s AND change_id = %(change_id)s

-- name: add_edge
INSERT INTO decision_edges (
    workspace_id, from_node_id, to_node_id, from_change_id, to_change_id, edge_type, rationale,
    weight, inserted_at, updated_at
)
SELECT %(workspace)s, source.id, target.id, source.change_id, target.change_id, %(edge_type)s,
       %(rationale)s, %(weight)s, coalesce(%(created_at)s, now()), coalesce(%(updated_at)s, now())
FROM decision_nodes AS source, decision_nodes AS target
WHERE source.workspace_id = %(workspace)s AND source.change_id = %(from_change_id)s
  AND target.workspace_id = %(workspace)s AND target.change_id = %(to_change_id)s
ON CONFLICT (from_node_id, to_node_id, edge_type) DO NOTHING RETURNING 1

-- name: lift_tombstone
-- Says whether the tombstone was the newer, in which case the caller rolls back.
DELETE FROM edge_tombstones
WHERE workspace_id = %(workspace)s AND from_change_id = %(from_change_id)s
  AND to_change_id = %(to_change_id)s AND edge_type = %(edge_type)s
RETURNING deleted_at > coalesce(%(created_at)s, now())

-- name: delete_edge
-- Says whether the edge was the newer, in which case the caller rolls back.
DELETE FROM decision_edges
WHERE edge_type = %(edge_type)s AND from_node_id = (
    SELECT id FROM decision_nodes
    WHERE workspace_id = %(workspace)s AND change_id = %(from_change_id)s
) AND to_node_id = (
    SELECT id FROM decision_nodes
    WHERE workspace_id = %(workspace)s AND change_id = %(to_change_id)s
)
RETURNING inserted_at > %(deleted_at)s

-- name: add_tombstone
INSERT INTO edge_tombstones AS held
    (workspace_id, from_change_id, to_change_id, edge_type, deleted_at)
VALUES (
    %(workspace)s, %(from_change_id)s, %(to_change_id)s, %(edge_type)s,
    coalesce(%(deleted_at)s, now())
)
ON CONFLICT (workspace_id, from_change_id, to_change_id, edge_type)
DO UPDATE SET deleted_at = greatest(held.deleted_at, excluded.deleted_at)

-- name: attach
INSERT INTO node_documents (
    workspace_id, node_id, change_id, content_hash, original_filename, storage_filename, mime_type,
    file_size, description, description_source, attached_by, content_missing,
    inserted_at, updated_at
)
SELECT workspace_id, id, %(change_id)s, %(content_hash)s, %(original_filename)s,
       %(storage_filename)s, %(mime_type)s, %(file_size)s, %(description)s,
       %(description_source)s, %(attached_by)s, true,
       coalesce(%(created_at)s, now()), coalesce(%(updated_at)s, now())
FROM decision_nodes WHERE workspace_id = %(workspace)s AND change_id = %(node_change_id)s
ON CONFLICT (workspace_id, change_id) DO NOTHING RETURNING 1

-- name: lock_document
SELECT description, description_source FROM node_documents
WHERE workspace_id = %(workspace)s AND change_id = %(change_id)s AND detached_at IS NULL
FOR NO KEY UPDATE

-- name: detach
UPDATE node_documents SET detached_at = coalesce(%(at)s, now()), updated_at = clock_timestamp()
WHERE workspace_id = %(workspace)s AND change_id = %(change_id)s AND detached_at IS NULL
RETURNING 1

-- name: describe
UPDATE node_documents
SET description = %(description)s, updated_at = clock_timestamp(),
    description_source = coalesce(%(description_source)s, description_source)
WHERE workspace_id = %(workspace)s AND change_id = %(change_id)s
