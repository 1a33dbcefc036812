-- Drafts, the log of how they came to be, and the texts that both refer to.

-- A text by its SHA-256: whole if `parent` is null, else a delta from that text. Rows are added
-- and touched only under the workspace's counter lock, and a writer touches every text that it
-- refers to, parents too, unless it knows that text to have been touched in the last half hour.
CREATE TABLE texts (
    workspace_id uuid NOT NULL,
    touched_at timestamptz NOT NULL,
    weight integer NOT NULL,  -- The cost of replaying the deltas since the last whole text.
    sha bytea NOT NULL,
    parent bytea,
    body text NOT NULL,
    PRIMARY KEY (workspace_id, sha)
);

-- Whoever changes a branch holds its row and raises `revision`, which tells other hubs to catch up.
CREATE TABLE branches (
    workspace_id uuid NOT NULL,
    branch text NOT NULL,
    revision bigint NOT NULL,
    claims jsonb NOT NULL DEFAULT '[]',
    PRIMARY KEY (workspace_id, branch)
) WITH (fillfactor = 20);

-- A file that a branch has changed. The row outlives its draft, so that renames are remembered.
CREATE TABLE files (
    workspace_id uuid NOT NULL,
    branch text NOT NULL,
    path text NOT NULL,
    revision bigint NOT NULL,  -- The branch's, when this row last changed.
    changed_at timestamptz NOT NULL,
    commits bigint NOT NULL,
    renamed_to text,
    former_paths text[] NOT NULL,
    drafted boolean NOT NULL,  -- The columns below describe the draft, if there is one.
    since bigint,              -- The first seq that is not saved yet.
    sha bytea,                 -- Null for a deletion.
    disk_sha bytea,            -- The disk text that the draft builds on; null if there was none.
    executable boolean,        -- Null follows the disk.
    renamed_from text,
    agents text[],
    removed_names text[],
    git_branch text,
    saving boolean,
    PRIMARY KEY (workspace_id, branch, path)
) WITH (fillfactor = 50);

CREATE TABLE append_only_pdcp_logs (
    workspace_id uuid NOT NULL,
    seq bigint NOT NULL,
    cycle bigint NOT NULL,
    at timestamptz NOT NULL,
    branch text NOT NULL,
    kind text NOT NULL CHECK (kind IN ('commit', 'refusal', 'save', 'discard', 'claim')),
    agent text NOT NULL,
    token text,
    intent text,
    paths text[] NOT NULL,
    parent bigint,
    code text,
    reverts bigint[],
    decision uuid,
    PRIMARY KEY (workspace_id, seq)
);

-- A row for each file of a commit or discard. A save's rows name what it wrote, before and after.
CREATE TABLE manifest_ledger (
    workspace_id uuid NOT NULL,
    seq bigint NOT NULL,
    path text NOT NULL,
    branch text NOT NULL,
    before bytea,  -- Null where the file was absent, as is `after`.
    after bytea,
    opens boolean NOT NULL,  -- `before` came from the disk, not from an earlier row.
    was_executable boolean,
    executable boolean,
    renamed_from text,
    removed_names text[],
    delta json NOT NULL,  -- [[start, end, text]], in UTF-8 bytes of `before`.
    hunks json NOT NULL,  -- [[old start, old end, new start, new end]], in lines from 0.
    PRIMARY KEY (workspace_id, seq, path)
);
CREATE INDEX manifest_ledger_by_path ON manifest_ledger (workspace_id, path, seq);

-- The reply to an accepted request that had a request_id, keyed by a hash of the whole request.
CREATE TABLE receipts (
    workspace_id uuid NOT NULL,
    seq bigint NOT NULL,
    at timestamptz NOT NULL,
    key bytea NOT NULL,
    reply json NOT NULL,
    PRIMARY KEY (workspace_id, key)
);

-- The commits made for each node of the decision graph. These stay when the log is archived.
CREATE TABLE decision_commits (
    workspace_id uuid NOT NULL,
    decision uuid NOT NULL,
    seq bigint NOT NULL,
    branch text NOT NULL,
    agent text NOT NULL,
    intent text,
    paths text[] NOT NULL,
    at timestamptz NOT NULL,
    PRIMARY KEY (workspace_id, decision, seq)
);

-- The save in progress, with each file's hash before and after, for whichever hub must finish it.
CREATE TABLE save_journals (
    workspace_id uuid PRIMARY KEY,
    phase text NOT NULL CHECK (phase IN ('staging', 'installing', 'undoing')),
    plan json NOT NULL
);

DO $$
BEGIN
    ALTER TABLE texts ALTER body SET COMPRESSION lz4;
    ALTER TABLE manifest_ledger ALTER delta SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN
    NULL;  -- A server built without lz4 keeps its slower default.
END $$;

-- Write one batch in one round trip. It returns no row, and writes nothing, if the hub decided on
-- stale facts: the branch has moved past `expected`, or a request in `unanswered` has a receipt.
-- A row's `n` is its log entry's place in the batch, from 1.
CREATE FUNCTION write_batch(workspace uuid, branch_name text, expected bigint, batch jsonb)
RETURNS TABLE (seq_before bigint, cycle_before bigint, cycle_after bigint)
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$
DECLARE
    entries integer := jsonb_array_length(batch->'entries');
    saves integer := batch->'saves';
    open_rows integer;
    moment timestamptz;
BEGIN
    IF batch ? 'unanswered' AND EXISTS (
        SELECT FROM receipts WHERE workspace_id = workspace AND key = ANY (ARRAY(
            SELECT decode(k, 'hex') FROM jsonb_array_elements_text(batch->'unanswered') k))
    ) THEN
        RETURN;
    END IF;

    INSERT INTO branches AS b VALUES (workspace, branch_name, expected + 1, coalesce(batch->'claims', '[]'))
    ON CONFLICT (workspace_id, branch) DO UPDATE
    SET revision = excluded.revision, claims = coalesce(batch->'claims', b.claims)
    WHERE b.revision = expected;
    IF NOT FOUND THEN
        RETURN;
    END IF;

    SELECT seq, cycle, cycle_rows + entries INTO STRICT seq_before, cycle_before, open_rows
    FROM workspace_counters WHERE workspace_id = workspace FOR NO KEY UPDATE;
    moment := clock_timestamp();
    cycle_after := cycle_before + saves;
    IF saves > 0 THEN
        open_rows := batch->'rows_after_save';
    ELSIF open_rows >= (batch->'cycle_rows')::integer THEN
        cycle_after := cycle_after + 1;
        open_rows := 0;
    END IF;

    WITH counted AS (
        UPDATE workspace_counters SET seq = seq + entries, cycle = cycle_after, cycle_rows = open_rows
        WHERE workspace_id = workspace
    ), stored AS (
        -- A text that comes again whole is kept so, which frees the chain behind it for collection.
        INSERT INTO texts AS t
        SELECT workspace, moment, weight, decode(sha, 'hex'), decode(parent, 'hex'), body
        FROM jsonb_to_recordset(batch->'texts') AS (sha text, parent text, weight integer, body text)
        ON CONFLICT (workspace_id, sha) DO UPDATE SET touched_at = excluded.touched_at,
            parent = CASE WHEN excluded.parent IS NOT NULL THEN t.parent END,
            weight = CASE WHEN excluded.parent IS NOT NULL THEN t.weight ELSE 0 END,
            body = CASE WHEN excluded.parent IS NULL AND t.parent IS NOT NULL
                THEN excluded.body ELSE t.body END
    ), entry AS (
        SELECT * FROM jsonb_to_recordset(batch->'entries') AS (
            n integer, saves_before integer, kind text, agent text, token text, intent text,
            paths text[], parent bigint, code text, reverts bigint[], decision uuid, event text,
            receipt_key text, receipt text)
    ), logged AS (
        INSERT INTO append_only_pdcp_logs
        SELECT workspace, seq_before + n, cycle_before + saves_before, moment, branch_name, kind,
            agent, token, intent, paths, parent, code, reverts, decision
        FROM entry
    ), announced AS (
        INSERT INTO events SELECT workspace, seq_before + n, moment, event::json FROM entry
    ), receipted AS (
        INSERT INTO receipts
        SELECT workspace, seq_before + n, moment, decode(receipt_key, 'hex'), receipt::json
        FROM entry WHERE receipt_key IS NOT NULL
    ), decided AS (
        INSERT INTO decision_commits
        SELECT workspace, decision, seq_before + n, branch_name, agent, intent, paths, moment
        FROM entry WHERE decision IS NOT NULL AND kind = 'commit'
    ), changed AS (
        INSERT INTO manifest_ledger
        SELECT workspace, seq_before + n, path, branch_name, decode(before, 'hex'),
            decode(after, 'hex'), opens, was_executable, executable, renamed_from, removed_names,
            delta::json, hunks::json
        FROM jsonb_to_recordset(batch->'ledger') AS (
            n integer, path text, before text, after text, opens boolean, was_executable boolean,
            executable boolean, renamed_from text, removed_names text[], delta text, hunks text)
    )
    INSERT INTO files AS f
    SELECT workspace, branch_name, path, expected + 1, moment, commits, renamed_to, former_paths,
        coalesce(drafted, false),
        coalesce((since->'seq')::bigint, seq_before + (since->'n')::integer, (
            SELECT moved.since FROM files moved WHERE moved.workspace_id = workspace
                AND moved.branch = branch_name AND moved.path = state.since->>'path')),
        decode(sha, 'hex'), decode(disk_sha, 'hex'), executable, renamed_from, agents,
        removed_names, git_branch, saving
    FROM jsonb_to_recordset(batch->'files') AS state (
        path text, commits bigint, renamed_to text, former_paths text[], drafted boolean,
        since jsonb, sha text, disk_sha text, executable boolean,
        renamed_from text, agents text[], removed_names text[], git_branch text, saving boolean)
    ON CONFLICT (workspace_id, branch, path) DO UPDATE
    SET (revision, changed_at, commits, renamed_to, former_paths, drafted, since, sha, disk_sha,
        executable, renamed_from, agents, removed_names, git_branch, saving) = (
        excluded.revision, excluded.changed_at, excluded.commits, excluded.renamed_to,
        excluded.former_paths, excluded.drafted,
        CASE WHEN excluded.drafted THEN coalesce(excluded.since, f.since) END,
        excluded.sha, excluded.disk_sha, excluded.executable, excluded.renamed_from,
        excluded.agents, excluded.removed_names, excluded.git_branch, excluded.saving);

    IF entries > 0 THEN
        PERFORM pg_notify('patchdiff_events', workspace || ':' || seq_before + entries);
    END IF;
    RETURN NEXT;
END $$;
