-- name: state
-- A standby's transactions are read-only too.
SELECT NOT current_setting('transaction_read_only')::boolean, array_agg(name ORDER BY name)
FROM patchdiff_migrations
