-- Workspaces, and the one numbered stream of events that each has.

CREATE TABLE workspaces (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    name text NOT NULL UNIQUE,
    root text UNIQUE,  -- Null where the workspace has only a graph.
    settings jsonb NOT NULL DEFAULT '{}',
    inserted_at timestamptz NOT NULL DEFAULT now(),
    updated_at timestamptz NOT NULL DEFAULT now()
);

-- A writer takes this row last and holds it to its commit, so seqs are gapless and in commit order.
CREATE TABLE workspace_counters (
    workspace_id uuid PRIMARY KEY REFERENCES workspaces ON DELETE CASCADE,
    seq bigint NOT NULL DEFAULT 0,
    cycle bigint NOT NULL DEFAULT 1,
    cycle_rows integer NOT NULL DEFAULT 0  -- Log rows in the open cycle.
) WITH (fillfactor = 20);

CREATE FUNCTION add_workspace_counter() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO workspace_counters (workspace_id) VALUES (NEW.id);
    RETURN NULL;
END $$;

CREATE TRIGGER add_counter AFTER INSERT ON workspaces
FOR EACH ROW EXECUTE FUNCTION add_workspace_counter();

-- A row for every seq. Whoever adds rows sends NOTIFY patchdiff_events, '<workspace id>:<last seq>'.
CREATE TABLE events (
    workspace_id uuid NOT NULL,
    seq bigint NOT NULL,
    at timestamptz NOT NULL,
    body json NOT NULL,  -- The frame without its workspace, seq and at.
    PRIMARY KEY (workspace_id, seq)
);
