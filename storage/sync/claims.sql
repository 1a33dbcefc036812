-- name: held
SELECT settings -> 'repo_roots' FROM workspaces WHERE name = %s

-- name: held_locked
SELECT settings -> 'repo_roots' FROM workspaces WHERE name = %s FOR NO KEY UPDATE

-- name: set
UPDATE workspaces SET settings = settings || jsonb_build_object('repo_roots', %s::text[])
WHERE id = %s
