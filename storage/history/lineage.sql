-- name: of_draft
-- The latest unsaved changes behind one draft, newest first, also those under a former path.
-- A rename's `before` is that of the path which it emptied.
SELECT m.seq, m.path, m.renamed_from, CASE WHEN m.renamed_from IS NULL THEN m.before ELSE (
        SELECT before FROM manifest_ledger
        WHERE workspace_id = m.workspace_id AND seq = m.seq AND path = m.renamed_from
    ) END, m.after, m.hunks, l.agent, l.intent, l.at, l.decision
FROM files f
CROSS JOIN unnest(f.path || f.former_paths) AS known (path)
CROSS JOIN LATERAL (
    SELECT * FROM manifest_ledger
    WHERE workspace_id = f.workspace_id AND path = known.path AND branch = f.branch
        AND seq >= f.since
    ORDER BY seq DESC LIMIT %(limit)s
) m
JOIN append_only_pdcp_logs l ON l.workspace_id = m.workspace_id AND l.seq = m.seq
WHERE f.workspace_id = %(workspace)s AND f.branch = %(branch)s AND f.path = %(path)s
ORDER BY m.seq DESC LIMIT %(limit)s
