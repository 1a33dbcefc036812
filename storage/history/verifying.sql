-- name: open_rows
SELECT cycle_rows FROM workspace_counters WHERE workspace_id = %s

-- name: unlogged
-- The graph's changes take seqs too, so it takes an event to tell that a gap in the log is a loss.
SELECT seq, (
    SELECT cycle + (kind = 'save')::integer FROM append_only_pdcp_logs l
    WHERE l.workspace_id = e.workspace_id AND l.seq < e.seq AND l.seq > %(archived)s
    ORDER BY l.seq DESC LIMIT 1
)
FROM events e
WHERE workspace_id = %(workspace)s AND seq > %(archived)s AND NOT EXISTS (
    SELECT FROM append_only_pdcp_logs l WHERE l.workspace_id = e.workspace_id AND l.seq = e.seq
) AND body->>'table' = 'append_only_pdcp_logs'
ORDER BY seq LIMIT %(limit)s

-- name: drafts
SELECT branch, path, encode(sha, 'hex'), encode(disk_sha, 'hex') FROM files
WHERE workspace_id = %s AND drafted ORDER BY branch, path
