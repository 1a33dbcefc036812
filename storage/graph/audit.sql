-- name: record
INSERT INTO audit_log (workspace_id, agent, token, action, details) VALUES (%s, %s, %s, %s, %s)
