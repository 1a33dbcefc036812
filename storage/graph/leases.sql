-- name: scope
SELECT coalesce(settings ->> 'lock_scope', 'branch') FROM workspaces WHERE id = %s

-- name: set_scope
UPDATE workspaces
SET settings = settings || jsonb_build_object('lock_scope', %s::text), updated_at = now()
WHERE id = %s

-- name: take
-- The row is locked even where the WHERE fails. The times of an update are read after that wait.
INSERT INTO write_locks AS lease (
    workspace_id, lock_key, holder, session_id, client_name, client_version, acquired_at, expires_at
)
VALUES (
    %(workspace)s, %(key)s, %(holder)s, %(session)s, %(client)s, %(version)s,
    clock_timestamp(), clock_timestamp() + make_interval(secs => %(seconds)s)
)
ON CONFLICT (workspace_id, lock_key) DO UPDATE SET
    holder = excluded.holder,
    session_id = excluded.session_id,
    client_name = excluded.client_name,
    client_version = excluded.client_version,
    acquired_at = CASE
        WHEN lease.expires_at > clock_timestamp() THEN lease.acquired_at ELSE clock_timestamp()
    END,
    expires_at = clock_timestamp() + make_interval(secs => %(seconds)s)
WHERE lease.expires_at <= clock_timestamp() OR (%(known)s AND lease.holder = excluded.holder)

-- name: held
SELECT (settings ->> 'lock_scope' = 'workspace') IS TRUE, lock_key, holder, session_id,
       client_name, client_version, acquired_at, expires_at,
       greatest(extract(epoch FROM expires_at - clock_timestamp()), 0)::float8
FROM write_locks JOIN workspaces ON workspaces.id = workspace_id
WHERE workspace_id = %(workspace)s AND expires_at > clock_timestamp()
  AND (%(key)s::text IS NULL OR lock_key = %(key)s)
ORDER BY acquired_at

-- name: release_session
DELETE FROM write_locks WHERE session_id = %s

-- name: release_workspace
DELETE FROM write_locks WHERE workspace_id = %s
