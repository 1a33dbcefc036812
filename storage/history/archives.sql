-- name: latest
SELECT cycle, first_seq, last_seq, entries, digest, name FROM archives
WHERE workspace_id = %s ORDER BY cycle DESC LIMIT 1

-- name: catalogue
-- The archives that may hold an entry between two seqs, by an agent and on some paths.
SELECT cycle, first_seq, last_seq, entries, digest, name FROM archives
WHERE workspace_id = %(workspace)s AND last_seq > %(since)s AND first_seq < %(before)s
    AND (%(agent)s::text IS NULL OR %(agent)s = ANY (agents))
    AND (%(paths)s::text[] IS NULL OR paths && %(paths)s
        OR EXISTS (SELECT FROM unnest(paths) path WHERE path ^@ %(folder)s::text))
ORDER BY cycle

-- name: record
INSERT INTO archives VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s)
