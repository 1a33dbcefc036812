-- name: settings
-- Text that any later server reads back as the same values, and no limit on how long that takes.
SET DateStyle = ISO;
SET IntervalStyle = postgres;
SET extra_float_digits = 3;
SET row_security = off;
SET statement_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET lock_timeout = '60s'

-- name: snapshot
SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY;
SELECT now()

-- name: tables
-- Every table of the hub's schema, with the columns that are not computed.
SELECT relname::text, array_agg(attname::text ORDER BY attnum)
FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
WHERE relkind = 'r' AND relname <> 'patchdiff_migrations'
    AND relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())
    AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
    AND NOT EXISTS (
        SELECT FROM pg_depend
        WHERE classid = 'pg_class'::regclass AND objid = pg_class.oid AND deptype = 'e')
GROUP BY relname ORDER BY relname

-- name: sequences
SELECT sequencename::text, last_value FROM pg_sequences
WHERE schemaname = current_schema() AND last_value IS NOT NULL

-- name: set_sequence
SELECT setval(to_regclass(quote_ident(%s)), %s)

-- name: foreign_keys
-- For each, a statement that drops it and one that adds it again.
SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname),
    format('ALTER TABLE %s ADD CONSTRAINT %I %s', conrelid::regclass, conname, pg_get_constraintdef(oid))
FROM pg_constraint
WHERE contype = 'f' AND conparentid = 0
    AND connamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())

-- name: has_rows
SELECT EXISTS (SELECT FROM {table})

-- name: copy_out
COPY {table} ({columns}) TO STDOUT

-- name: before_copy
-- A migration may have put rows there, and triggers would announce old changes as new ones.
TRUNCATE {table};
ALTER TABLE {table} DISABLE TRIGGER USER

-- name: copy_in
COPY {table} ({columns}) FROM STDIN

-- name: after_copy
ALTER TABLE {table} ENABLE TRIGGER USER;
ANALYZE {table}
