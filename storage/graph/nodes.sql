-- name: by_id
SELECT name, node.id, workspace_id, change_id, node_type, title, description, status, deleted_at
FROM decision_nodes AS node JOIN workspaces ON workspaces.id = workspace_id
WHERE node.id = %s

-- name: show
SELECT id, change_id, node_type, title, description, status, metadata,
       rfc3339(inserted_at) AS created_at, rfc3339(updated_at) AS updated_at,
       workspace_id, ARRAY(SELECT files_of(metadata)) AS files,
       lower(substring(metadata ->> 'commit' FROM '^[0-9a-fA-F]{7,40}$')) AS commit
FROM decision_nodes WHERE id = %(id)s

-- name: edges_from
SELECT id, to_node_id AS "to", edge_type AS type, rationale,
       (SELECT left(title, 200) FROM decision_nodes WHERE id = to_node_id) AS title
FROM live_edges WHERE from_node_id = %(id)s ORDER BY inserted_at, id LIMIT %(limit)s

-- name: edges_to
SELECT id, from_node_id AS "from", edge_type AS type, rationale,
       (SELECT left(title, 200) FROM decision_nodes WHERE id = from_node_id) AS title
FROM live_edges WHERE to_node_id = %(id)s ORDER BY inserted_at, id LIMIT %(limit)s

-- name: documents
SELECT id, original_filename AS filename, mime_type, content_missing
FROM node_documents WHERE node_id = %(id)s AND detached_at IS NULL
ORDER BY inserted_at LIMIT %(limit)s

-- name: themes
SELECT theme.id, name, color
FROM node_themes AS tag
JOIN themes AS theme ON (theme.workspace_id, theme.id) = (tag.workspace_id, theme_id)
WHERE tag.workspace_id = %(workspace)s AND node_id = %(id)s
ORDER BY name LIMIT %(limit)s

-- name: commits
SELECT seq, branch, agent, intent, paths, rfc3339(at) AS at
FROM decision_commits WHERE workspace_id = %(workspace)s AND decision = %(id)s
ORDER BY seq DESC LIMIT %(limit)s

-- name: related
-- One point for each shared file, and two for the same commit, either id a prefix of the other.
SELECT id, node_type, title, status,
       cardinality(shared_files) + 2 * shared_commit::int AS score, shared_files, shared_commit
FROM (
    SELECT id, node_type, title, status, inserted_at,
           ARRAY(
               SELECT DISTINCT file FROM files_of(metadata) AS file
               WHERE file = ANY(%(files)s::text[]) ORDER BY 1
           ) AS shared_files,
           (metadata ->> 'commit' ~ '^[0-9a-fA-F]{7,40}$' AND (
               starts_with(lower(metadata ->> 'commit'), %(commit)s)
               OR starts_with(%(commit)s, lower(metadata ->> 'commit'))
           )) IS TRUE AS shared_commit
    FROM live_nodes
    WHERE workspace_id = %(workspace)s AND id <> %(id)s AND (
        (metadata ? 'files' AND metadata -> 'files' ?| %(files)s::text[])
        OR (metadata ? 'commit' AND lower(left(metadata ->> 'commit', 7)) = left(%(commit)s, 7))
    )
    OFFSET 0
) AS other
WHERE shared_files <> '{}' OR shared_commit
ORDER BY score DESC, inserted_at DESC LIMIT %(limit)s

-- name: words_holding
SELECT words FROM words_holding(%s) AS words WHERE cardinality(words) <= %s

-- name: query
-- `count` goes one past the limit, or for a file counts every match.
WITH found AS (
    SELECT *, row_number() OVER (ORDER BY inserted_at DESC) AS place
    FROM (
        SELECT id, workspace_id, change_id, node_type, title, status, branch, inserted_at,
               metadata -> 'confidence' AS confidence, file_match
        FROM live_nodes, LATERAL (
            SELECT CASE WHEN %(file)s::text IS NOT NULL THEN (
                SELECT (ARRAY['exact', 'under_dir', 'dir_contains'])[min(CASE
                    WHEN file = %(file)s THEN 1
                    WHEN %(file)s LIKE '%%/' AND starts_with(file, %(file)s) THEN 2
                    WHEN file LIKE '%%/' AND starts_with(%(file)s, file) THEN 3
                END)]
                FROM files_of(metadata) AS written, regexp_replace(written, '^\./', '') AS file
            ) END AS file_match
        ) AS matched
        WHERE among(workspace_id, %(workspaces)s)
          AND (%(node_type)s::text IS NULL OR node_type = %(node_type)s)
          AND (%(status)s::text IS NULL OR status = %(status)s)
          AND (%(branch)s::text IS NULL OR branch = %(branch)s)
          AND NOT (%(exclude_retired)s AND is_retired(node_type, status))
          AND (%(file)s::text IS NULL OR (metadata ? 'files' AND file_match IS NOT NULL))
          -- The subquery hides the words from the planner, which takes each rare one for common
          -- and would scan. If it scans anyway, LIKE comes before the dearer overlap, and
          -- `coalesce` makes it look common, so that the scan is newest first and stops early.
          AND coalesce(search_text LIKE lower(%(pattern)s), true)
          AND (%(words)s::text[] IS NULL OR search_words && (SELECT %(words)s::text[]))
          -- `search_text` also holds metadata, which the later tests rule out. ILIKE is slow.
          AND (%(pattern)s::text IS NULL OR CASE
              WHEN title LIKE %(pattern)s OR description LIKE %(pattern)s THEN true
              ELSE title ILIKE %(pattern)s OR description ILIKE %(pattern)s
          END)
        ORDER BY inserted_at DESC
        LIMIT CASE WHEN %(file)s::text IS NULL THEN %(limit)s + 1 END
    ) AS newest
)
SELECT count(*) AS count,
       (array_agg(found.id) FILTER (WHERE found.file_match IS NOT NULL))::text AS ids,
       '[' || coalesce(string_agg(
           CASE WHEN found.file_match IS NULL THEN row_to_json(node)
                ELSE row_to_json(filed) END::text,
           ',' ORDER BY place
       ) FILTER (WHERE place <= %(limit)s), '') || ']' AS nodes
FROM found,
LATERAL (
    SELECT id, (SELECT name FROM workspaces WHERE id = workspace_id) AS workspace, change_id,
           node_type, title, status, branch, confidence, rfc3339(inserted_at) AS created_at
) AS node,
LATERAL (SELECT node.*, found.file_match) AS filed

-- name: decisions_above
-- The nearest first. `via` is the matching node that a decision leads to.
WITH RECURSIVE above (id, via, depth) AS (
    SELECT id, id, 0 FROM unnest(%(ids)s::uuid[]) AS id
    UNION
    SELECT parent.id, via, depth + 1
    FROM above, LATERAL (
        SELECT from_node_id AS id FROM decision_edges
        WHERE to_node_id = above.id
          AND (SELECT deleted_at IS NULL FROM decision_nodes WHERE id = from_node_id)
        OFFSET 0
    ) AS parent
    WHERE depth < %(edges)s
)
SELECT id, title, status, via
FROM (
    SELECT DISTINCT ON (id) id, via, depth FROM above WHERE id <> via ORDER BY id, depth, via
) AS nearest
JOIN decision_nodes USING (id)
WHERE node_type = 'decision'
ORDER BY depth, inserted_at DESC LIMIT %(limit)s
