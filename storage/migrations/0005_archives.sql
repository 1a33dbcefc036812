-- The catalogue of archives. A file counts as a cycle's archive only if it has this row's digest,
-- so one that was damaged, or that another database wrote, is never read.
CREATE TABLE archives (
    workspace_id uuid NOT NULL,
    cycle bigint NOT NULL,
    first_seq bigint NOT NULL,
    last_seq bigint NOT NULL,
    entries integer NOT NULL,
    digest bytea NOT NULL,  -- The SHA-256 of the compressed file.
    name text NOT NULL,
    paths text[] NOT NULL,  -- With `agents`, these let a search pass over the file unopened.
    agents text[] NOT NULL,
    PRIMARY KEY (workspace_id, cycle)
);
