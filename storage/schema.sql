-- name: lock
-- One migrator at a time in a database, until it disconnects.
SELECT pg_advisory_lock(hashtextextended('patchdiff migrations', 0))

-- name: lock_shared
SELECT pg_advisory_lock_shared(hashtextextended('patchdiff migrations', 0))

-- name: has_hub
SELECT EXISTS (
    SELECT FROM pg_stat_activity WHERE datname = current_database() AND application_name = %s
)

-- name: create_record
CREATE TABLE IF NOT EXISTS patchdiff_migrations (
    number integer PRIMARY KEY,
    name text NOT NULL,
    applied_at timestamptz NOT NULL DEFAULT now()
)

-- name: has_record
SELECT to_regclass('patchdiff_migrations') IS NOT NULL

-- name: applied
SELECT number FROM patchdiff_migrations

-- name: record
INSERT INTO patchdiff_migrations (number, name) VALUES (%s, %s)

-- name: server
SELECT current_setting('server_encoding'), current_setting('fsync')::boolean, pg_is_in_recovery()
