-- name: start
SELECT id, node_type, title, 0 AS depth FROM decision_nodes WHERE id = %(id)s

-- name: children
-- OFFSET 0 keeps each step an index look-up, whatever the statistics say.
SELECT node.* FROM unnest(%(frontier)s::uuid[]) WITH ORDINALITY AS here (id, place),
LATERAL (SELECT * FROM decision_edges WHERE from_node_id = here.id OFFSET 0) AS edge,
LATERAL (SELECT id, node_type, title FROM live_nodes WHERE id = edge.to_node_id OFFSET 0) AS node
GROUP BY 1, 2, 3 ORDER BY min(place), min(edge.inserted_at), 1 LIMIT %(limit)s

-- name: parents
SELECT node.* FROM unnest(%(frontier)s::uuid[]) WITH ORDINALITY AS here (id, place),
LATERAL (SELECT * FROM decision_edges WHERE to_node_id = here.id OFFSET 0) AS edge,
LATERAL (SELECT id, node_type, title FROM live_nodes WHERE id = edge.from_node_id OFFSET 0) AS node
GROUP BY 1, 2, 3 ORDER BY min(place), min(edge.inserted_at), 1 LIMIT %(limit)s

-- name: cut_off
-- Roots are goals and parentless nodes. What no root leads to is a cycle, or hangs from one.
WITH RECURSIVE node AS MATERIALIZED (
    SELECT id, node_type FROM live_nodes WHERE among(workspace_id, %(workspaces)s)
), parentless AS MATERIALIZED (
    SELECT id FROM node
    WHERE node_type <> 'goal' AND NOT EXISTS (
        SELECT FROM decision_edges
        WHERE to_node_id = node.id AND (from_node_id IN (SELECT id FROM node)) IS TRUE
        OFFSET 0
    )
), reached AS (
    (SELECT id FROM node WHERE node_type = 'goal' UNION ALL SELECT id FROM parentless)
    UNION
    SELECT child.id FROM reached, LATERAL (
        SELECT to_node_id AS id FROM decision_edges WHERE from_node_id = reached.id OFFSET 0
    ) AS child
    WHERE (child.id IN (SELECT id FROM node)) IS TRUE
)
SELECT (SELECT count(*) FROM parentless) AS count,
       ARRAY(SELECT id FROM parentless)::text AS parentless,
       coalesce(array_agg(from_node_id), '{}') AS sources,
       coalesce(array_agg(to_node_id), '{}') AS targets
FROM (SELECT id FROM node EXCEPT SELECT id FROM reached) AS unreached,
LATERAL (SELECT * FROM decision_edges WHERE from_node_id = unreached.id OFFSET 0) AS edge

-- name: orphans
SELECT id, change_id, node_type, title, reason
FROM (
    SELECT unnest(%(parentless)s::uuid[]) AS id, 'no_parent' AS reason
    UNION ALL
    SELECT unnest(%(cyclic)s::uuid[]), 'cycle'
) AS orphan
JOIN decision_nodes USING (id)
ORDER BY inserted_at DESC, id LIMIT %(limit)s
