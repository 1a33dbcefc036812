-- name: by_name
SELECT id, name, root FROM workspaces WHERE name = %s

-- name: by_root
SELECT id, name, root FROM workspaces WHERE root = %s

-- name: create
INSERT INTO workspaces (name) VALUES (%s) ON CONFLICT (name) DO NOTHING

-- name: lock_roots
-- Hubs that start together must agree on which root gets the plain name.
SELECT pg_advisory_xact_lock(hashtext('patchdiff roots'))

-- name: attach_root
-- Give the root to a new workspace, or to one that has only a graph so far.
INSERT INTO workspaces (name, root) VALUES (%s, %s)
ON CONFLICT (name) DO UPDATE SET root = excluded.root WHERE workspaces.root IS NULL
RETURNING id, name, root

-- name: with_roots
SELECT id, name, root FROM workspaces WHERE root IS NOT NULL ORDER BY name

-- name: set_root
UPDATE workspaces SET root = %s, updated_at = now() WHERE name = %s

-- name: drafts
SELECT count(*) FROM files WHERE workspace_id = %s AND drafted

-- name: lock
SELECT pg_advisory_lock(hashtextextended('patchdiff workspace ' || %s, 0))

-- name: unlock
SELECT pg_advisory_unlock(hashtextextended('patchdiff workspace ' || %s, 0))
