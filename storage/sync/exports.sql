-- name: full
-- Every row and every column that an import reads, deleted and detached ones too.
WITH node AS (
    SELECT id, change_id, node_type, title, description, status, branch, metadata,
           rfc3339(inserted_at) AS created_at, rfc3339(updated_at) AS updated_at,
           rfc3339(deleted_at) AS deleted_at
    FROM decision_nodes WHERE workspace_id = %(workspace)s
), edge AS (
    SELECT id, from_node_id, to_node_id,
           (SELECT change_id FROM decision_nodes WHERE id = from_node_id) AS from_change_id,
           (SELECT change_id FROM decision_nodes WHERE id = to_node_id) AS to_change_id,
           edge_type, weight, rationale,
           rfc3339(inserted_at) AS created_at, rfc3339(updated_at) AS updated_at
    FROM decision_edges WHERE workspace_id = %(workspace)s
), tombstone AS (
    SELECT from_change_id, to_change_id, edge_type, rfc3339(deleted_at) AS deleted_at
    FROM edge_tombstones WHERE workspace_id = %(workspace)s
), document AS (
    SELECT id, change_id, node_id,
           (SELECT change_id FROM decision_nodes WHERE id = node_id) AS node_change_id,
           content_hash, original_filename, storage_filename, mime_type, file_size, description,
           description_source, attached_by, content_missing,
           rfc3339(inserted_at) AS attached_at, rfc3339(updated_at) AS updated_at,
           rfc3339(detached_at) AS detached_at
    FROM node_documents WHERE workspace_id = %(workspace)s
), theme AS (
    SELECT id, change_id, name, description, color,
           rfc3339(inserted_at) AS created_at, rfc3339(updated_at) AS updated_at
    FROM themes WHERE workspace_id = %(workspace)s
), tag AS (
    SELECT node_id, theme_id, source, rfc3339(inserted_at) AS created_at
    FROM node_themes WHERE workspace_id = %(workspace)s
)
SELECT
    convert_to(to_json(ARRAY(SELECT node FROM node ORDER BY created_at, change_id))::text, 'UTF8'),
    convert_to(to_json(ARRAY(
        SELECT edge FROM edge ORDER BY created_at, from_change_id, to_change_id, edge_type
    ))::text, 'UTF8'),
    convert_to(to_json(ARRAY(SELECT tombstone FROM tombstone ORDER BY tombstone))::text, 'UTF8'),
    convert_to(to_json(ARRAY(
        SELECT document FROM document ORDER BY attached_at, change_id
    ))::text, 'UTF8'),
    convert_to(to_json(ARRAY(SELECT theme FROM theme ORDER BY name))::text, 'UTF8'),
    convert_to(to_json(ARRAY(SELECT tag FROM tag ORDER BY created_at, tag))::text, 'UTF8'),
    convert_to(json_build_object(
        'workspace_id', %(workspace)s::uuid,
        'node_count', (SELECT count(*) FROM node),
        'edge_count', (SELECT count(*) FROM edge),
        'exported_at', rfc3339(now())
    )::text, 'UTF8')

-- name: locate
SELECT name, nodes FROM workspaces, LATERAL (
    SELECT count(*) AS nodes FROM decision_nodes
    WHERE workspace_id = workspaces.id AND change_id = ANY (%(change_ids)s::text[])
) AS held
WHERE nodes > 0 AND (%(names)s::text[] IS NULL OR name = ANY (%(names)s))
ORDER BY nodes DESC, name

-- name: audit
SELECT json_build_object(
    'id', id, 'at', rfc3339(inserted_at), 'agent', agent, 'token', token, 'action', action,
    'details', details
)
FROM audit_log WHERE workspace_id = (SELECT id FROM workspaces WHERE name = %s) AND id > %s
ORDER BY id LIMIT %s
