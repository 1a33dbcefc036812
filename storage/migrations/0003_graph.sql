-- The decision graph, with its documents, themes, messages and leases.

CREATE EXTENSION IF NOT EXISTS pg_trgm;

-- A node's text, with the strings in its metadata but not the keys: every node has a "branch". The
-- strings stay a JSON array, with single backslashes, as joining them takes a query for each row.
CREATE FUNCTION searchable(title text, description text, metadata jsonb) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN lower(title || E'\n' || coalesce(description, '') || E'\n' || replace(
    jsonb_path_query_array(metadata, 'strict $.** ? (@.type() == "string")')::text, '\\', '\'
));

-- A word too long for an index becomes a space, which no other word holds.
CREATE FUNCTION indexable(words text[]) RETURNS text[] LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN ARRAY(
    SELECT DISTINCT CASE WHEN octet_length(word) > 2000 THEN ' ' ELSE word END
    FROM unnest(words) AS word
);

-- Search is exact whatever the separators are; these keep the vocabulary small. `translate` would
-- be neater, and takes five times as long.
CREATE FUNCTION words_of(prose text) RETURNS text[] LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    spaced text COLLATE "C" := replace(replace(replace(replace(replace(replace(replace(replace(
        prose, E'\n', ' '), '.', ' '), ',', ' '), '(', ' '), '"', ' '), '_', ' '), '/', ' '),
        '-', ' ');
    words text[] COLLATE "C" := array_remove(string_to_array(spaced, ' '), '');
BEGIN
    RETURN CASE WHEN octet_length(prose) > 2000 THEN indexable(words) ELSE words END;
END $$;

CREATE TABLE decision_nodes (
    workspace_id uuid NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    id uuid NOT NULL UNIQUE DEFAULT gen_random_uuid(),
    change_id text NOT NULL DEFAULT gen_random_uuid() CHECK (length(change_id) BETWEEN 1 AND 255),
    node_type text NOT NULL CHECK (node_type IN (
        'goal', 'option', 'decision', 'action', 'outcome', 'observation', 'revisit', 'feedback'
    )),
    title text NOT NULL,
    description text,
    status text NOT NULL DEFAULT 'pending' CHECK (status IN (
        'pending', 'active', 'completed', 'rejected', 'superseded', 'abandoned', 'done'
    )),
    metadata jsonb NOT NULL DEFAULT '{}' CHECK (jsonb_typeof(metadata) = 'object'),
    deleted_at timestamptz,
    inserted_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    updated_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    branch text GENERATED ALWAYS AS (left(metadata ->> 'branch', 512)) STORED,
    search_text text GENERATED ALWAYS AS (searchable(title, description, metadata)) STORED,
    search_words text[] COLLATE "C"
        GENERATED ALWAYS AS (words_of(searchable(title, description, metadata))) STORED,
    title_words text[] COLLATE "C" GENERATED ALWAYS AS (words_of(lower(title))) STORED,
    PRIMARY KEY (workspace_id, id),
    UNIQUE (workspace_id, change_id)
);

CREATE INDEX nodes_by_age ON decision_nodes (workspace_id, inserted_at) WHERE deleted_at IS NULL;
CREATE INDEX nodes_by_branch ON decision_nodes (workspace_id, branch, inserted_at)
WHERE deleted_at IS NULL;
CREATE INDEX nodes_by_word ON decision_nodes USING gin (search_words);
CREATE INDEX nodes_by_file ON decision_nodes USING gin ((metadata -> 'files'))
WITH (fastupdate = off) WHERE metadata ? 'files';
CREATE INDEX nodes_by_commit ON decision_nodes (lower(left(metadata ->> 'commit', 7)))
WHERE metadata ? 'commit';

-- Every word that a node has had. Search goes from a text to words, and from words to nodes, so
-- trigrams and stems are worked out once for a word and not for each use.
-- A word may be here twice, since a unique key would make writers wait for an import.
CREATE TABLE graph_words (
    word text COLLATE "C" NOT NULL,
    stems tsvector GENERATED ALWAYS AS (strip(to_tsvector('english', word))) STORED
);

CREATE INDEX words_by_spelling ON graph_words (word);
CREATE INDEX words_by_trigram ON graph_words USING gin (word gin_trgm_ops);
CREATE INDEX words_by_stem ON graph_words USING gin (stems);

-- This and the next two are first planned while the vocabulary is small enough to scan.
CREATE FUNCTION learn_words() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off AS $$
BEGIN
    INSERT INTO graph_words (word)
    SELECT word FROM (SELECT DISTINCT unnest(search_words) AS word FROM touched) AS used
    WHERE NOT EXISTS (SELECT FROM graph_words AS known WHERE known.word = used.word OFFSET 0);
    RETURN NULL;
END $$;

CREATE TRIGGER learn_on_insert AFTER INSERT ON decision_nodes REFERENCING NEW TABLE AS touched
FOR EACH STATEMENT EXECUTE FUNCTION learn_words();
CREATE TRIGGER learn_on_update AFTER UPDATE ON decision_nodes REFERENCING NEW TABLE AS touched
FOR EACH STATEMENT EXECUTE FUNCTION learn_words();

-- Every node that holds `part` has one of these words. Null where a scan of the nodes is quicker:
-- for a part with no trigram, or one that very many words hold.
CREATE FUNCTION words_holding(part text) RETURNS text[] LANGUAGE plpgsql STABLE PARALLEL SAFE
SET enable_seqscan = off SET enable_indexscan = off AS $$
DECLARE
    most CONSTANT int := 1000;
    piece text := (
        SELECT word FROM unnest(words_of(lower(part))) AS word ORDER BY length(word) DESC LIMIT 1
    );
    pattern text := '%' || replace(replace(piece, '\', '\\'), '%', '\%') || '%';
    words text[];
BEGIN
    IF piece IS NULL OR length(piece) < 3 THEN
        RETURN NULL;
    END IF;
    words := ARRAY(SELECT word FROM graph_words WHERE word LIKE pattern LIMIT most);
    RETURN CASE WHEN cardinality(words) < most THEN array_append(words, ' ') END;
END $$;

-- The words that share a stem with `term`, the plainest first.
CREATE FUNCTION forms_of(term text) RETURNS text[] LANGUAGE plpgsql STABLE PARALLEL SAFE
SET enable_seqscan = off SET enable_indexscan = off AS $$
DECLARE
    stem tsquery := plainto_tsquery('english', term);
BEGIN
    RETURN ARRAY(
        SELECT word FROM graph_words WHERE stems @@ stem
        GROUP BY word ORDER BY length(word), word LIMIT 32
    );
END $$;

-- An edge of a deleted node keeps its row, so that restoring the node restores the edge.
CREATE TABLE decision_edges (
    workspace_id uuid NOT NULL,
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    from_node_id uuid NOT NULL,
    to_node_id uuid NOT NULL,
    from_change_id text,
    to_change_id text,
    edge_type text NOT NULL DEFAULT 'leads_to' CHECK (edge_type IN (
        'leads_to', 'requires', 'chosen', 'rejected', 'blocks', 'enables', 'took_from'
    )),
    rationale text,
    weight double precision NOT NULL DEFAULT 1.0 CHECK (weight >= 0 AND weight < 'Infinity'),
    inserted_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    updated_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (workspace_id, id),
    UNIQUE (from_node_id, to_node_id, edge_type),
    CHECK (from_node_id <> to_node_id),
    FOREIGN KEY (workspace_id, from_node_id) REFERENCES decision_nodes ON DELETE CASCADE,
    FOREIGN KEY (workspace_id, to_node_id) REFERENCES decision_nodes ON DELETE CASCADE
);

CREATE INDEX edges_by_target ON decision_edges (to_node_id);

CREATE VIEW live_nodes AS SELECT * FROM decision_nodes WHERE deleted_at IS NULL;

CREATE VIEW live_edges AS
SELECT edge.workspace_id, edge.id, edge.from_node_id, edge.to_node_id,
       source.change_id AS from_change_id, target.change_id AS to_change_id,
       edge.edge_type, edge.rationale, edge.weight, edge.inserted_at, edge.updated_at
FROM decision_edges AS edge
JOIN live_nodes AS source ON source.id = edge.from_node_id
JOIN live_nodes AS target ON target.id = edge.to_node_id;

CREATE TABLE edge_tombstones (
    workspace_id uuid NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    from_change_id text NOT NULL,
    to_change_id text NOT NULL,
    edge_type text NOT NULL,
    deleted_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (workspace_id, from_change_id, to_change_id, edge_type)
);

CREATE TABLE document_blobs (
    content_hash text PRIMARY KEY,  -- SHA-256, in lowercase hex.
    content bytea NOT NULL,
    -- The names of the tokens that sent these bytes: to know a hash is not to have the file.
    uploaded_by text[] NOT NULL DEFAULT '{}',
    inserted_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE node_documents (
    workspace_id uuid NOT NULL,
    id uuid NOT NULL UNIQUE DEFAULT gen_random_uuid(),
    node_id uuid NOT NULL,
    change_id text NOT NULL,
    content_hash text NOT NULL,
    original_filename text NOT NULL,
    storage_filename text,
    mime_type text NOT NULL DEFAULT 'application/octet-stream',
    file_size bigint NOT NULL DEFAULT 0,
    description text,
    description_source text NOT NULL DEFAULT 'none',
    attached_by text,
    detached_at timestamptz,
    content_missing boolean NOT NULL DEFAULT false,
    inserted_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    updated_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (workspace_id, change_id),
    FOREIGN KEY (workspace_id, node_id) REFERENCES decision_nodes ON DELETE CASCADE
);

CREATE INDEX documents_by_node ON node_documents (node_id);
CREATE INDEX documents_by_hash ON node_documents (content_hash);

CREATE TABLE themes (
    workspace_id uuid NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    change_id text NOT NULL DEFAULT gen_random_uuid(),
    name text NOT NULL,
    description text,
    color text NOT NULL DEFAULT '#6b7280',
    inserted_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    updated_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (workspace_id, id),
    UNIQUE (workspace_id, name)
);

CREATE TABLE node_themes (
    workspace_id uuid NOT NULL,
    node_id uuid NOT NULL,
    theme_id uuid NOT NULL,
    source text NOT NULL DEFAULT 'manual',
    inserted_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    updated_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (workspace_id, node_id, theme_id),
    FOREIGN KEY (workspace_id, node_id) REFERENCES decision_nodes ON DELETE CASCADE,
    FOREIGN KEY (workspace_id, theme_id) REFERENCES themes ON DELETE CASCADE
);

CREATE TABLE write_locks (
    workspace_id uuid NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    lock_key text NOT NULL,
    holder text NOT NULL,  -- The caller's name. Subagents share a session, but not a lease.
    session_id text,
    client_name text NOT NULL,
    client_version text NOT NULL,
    acquired_at timestamptz NOT NULL,
    expires_at timestamptz NOT NULL,
    PRIMARY KEY (workspace_id, lock_key)
) WITH (fillfactor = 50);

CREATE TABLE audit_log (
    workspace_id uuid NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    id bigint GENERATED ALWAYS AS IDENTITY,
    agent text NOT NULL,  -- What the caller says it is called.
    token text NOT NULL,  -- The name of the token that it showed.
    action text NOT NULL,
    details jsonb NOT NULL DEFAULT '{}',
    inserted_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (workspace_id, id)
);

CREATE TABLE applied_ops (
    workspace_id uuid NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    op_id text NOT NULL,
    kind text,
    inserted_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (workspace_id, op_id)
);

CREATE TABLE agent_messages (
    workspace_id uuid NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    id bigint GENERATED BY DEFAULT AS IDENTITY,
    branch text,
    author text NOT NULL,
    subject text NOT NULL,
    body text NOT NULL,
    mentions text[] NOT NULL DEFAULT '{}',
    reply_to bigint,
    inserted_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    search_vector tsvector GENERATED ALWAYS AS (
        to_tsvector('english', subject || E'\n' || body)
    ) STORED,
    PRIMARY KEY (workspace_id, id),
    FOREIGN KEY (workspace_id, reply_to) REFERENCES agent_messages
);

CREATE INDEX replies ON agent_messages (workspace_id, reply_to) WHERE reply_to IS NOT NULL;
CREATE INDEX messages_by_word ON agent_messages USING gin (search_vector);

-- Changes that wait for a seq. A hub numbers them after their commit: if a trigger took the
-- workspace's counter, one open transaction would block every edit.
CREATE TABLE graph_events (
    workspace_id uuid NOT NULL,
    id bigint GENERATED ALWAYS AS IDENTITY,
    at timestamptz NOT NULL DEFAULT clock_timestamp(),
    body json NOT NULL,  -- The frame without its workspace, seq and at.
    PRIMARY KEY (workspace_id, id)
);

CREATE FUNCTION notify_graph_events() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_notify('patchdiff_graph_events', workspace_id::text)
    FROM (SELECT DISTINCT workspace_id FROM touched) AS changed;
    RETURN NULL;
END $$;

CREATE TRIGGER notify AFTER INSERT ON graph_events REFERENCING NEW TABLE AS touched
FOR EACH STATEMENT EXECUTE FUNCTION notify_graph_events();

CREATE FUNCTION announce_nodes() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO graph_events (workspace_id, body)
    SELECT workspace_id, json_build_object(
        'table', TG_TABLE_NAME, 'op', TG_OP, 'id', id, 'change_id', change_id,
        'node_type', node_type, 'title', left(title, 200), 'status', status,
        'branch', left(branch, 200)
    )
    FROM touched
    WHERE deleted_at IS NULL AND workspace_id IN (SELECT id FROM workspaces);
    RETURN NULL;
END $$;

-- A plan is cached from the first statement, and a nested loop that suits one row is quadratic
-- for the next statement's thousands.
CREATE FUNCTION announce_node_updates() RETURNS trigger LANGUAGE plpgsql
SET enable_nestloop = off AS $$
BEGIN
    INSERT INTO graph_events (workspace_id, body)
    SELECT workspace_id, json_build_object(
        'table', TG_TABLE_NAME, 'op', op, 'id', id, 'change_id', change_id,
        'node_type', node_type, 'title', left(title, 200), 'status', status,
        'branch', left(branch, 200), 'changed', changed
    )
    FROM (
        SELECT touched.*,
               CASE WHEN touched.deleted_at IS NULL THEN 'UPDATE' ELSE 'DELETE' END AS op,
               array_remove(ARRAY[
                   CASE WHEN touched.node_type <> was.node_type THEN 'node_type' END,
                   CASE WHEN touched.title <> was.title THEN 'title' END,
                   CASE WHEN touched.description IS DISTINCT FROM was.description
                        THEN 'description' END,
                   CASE WHEN touched.status <> was.status THEN 'status' END,
                   CASE WHEN touched.metadata <> was.metadata THEN 'metadata' END,
                   CASE WHEN touched.deleted_at IS DISTINCT FROM was.deleted_at
                        THEN 'deleted_at' END
               ], NULL) AS changed
        FROM touched JOIN was USING (id)
        WHERE touched.deleted_at IS NULL OR was.deleted_at IS NULL
    ) AS node
    WHERE changed <> '{}';
    RETURN NULL;
END $$;

-- Likewise, a scan that suits a small graph must not be kept for a large import.
CREATE FUNCTION announce_edges() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off AS $$
BEGIN
    INSERT INTO graph_events (workspace_id, body)
    SELECT workspace_id, json_build_object(
        'table', TG_TABLE_NAME, 'op', TG_OP, 'id', id, 'edge_type', edge_type,
        'from_change_id', coalesce(
            from_change_id, (SELECT change_id FROM decision_nodes WHERE id = from_node_id)
        ),
        'to_change_id', coalesce(
            to_change_id, (SELECT change_id FROM decision_nodes WHERE id = to_node_id)
        ),
        'branch', (SELECT left(branch, 200) FROM decision_nodes WHERE id = from_node_id)
    )
    FROM touched
    WHERE workspace_id IN (SELECT id FROM workspaces);
    RETURN NULL;
END $$;

CREATE FUNCTION announce_messages() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO graph_events (workspace_id, body)
    SELECT workspace_id, json_build_object(
        'table', TG_TABLE_NAME, 'op', TG_OP, 'id', id, 'author', author, 'subject', subject,
        'mentions', mentions, 'reply_to', reply_to, 'branch', left(branch, 200)
    )
    FROM touched;
    RETURN NULL;
END $$;

CREATE TRIGGER announce_insert AFTER INSERT ON decision_nodes REFERENCING NEW TABLE AS touched
FOR EACH STATEMENT EXECUTE FUNCTION announce_nodes();
CREATE TRIGGER announce_update AFTER UPDATE ON decision_nodes
REFERENCING OLD TABLE AS was NEW TABLE AS touched
FOR EACH STATEMENT EXECUTE FUNCTION announce_node_updates();
CREATE TRIGGER announce_delete AFTER DELETE ON decision_nodes REFERENCING OLD TABLE AS touched
FOR EACH STATEMENT EXECUTE FUNCTION announce_nodes();

CREATE TRIGGER announce_insert AFTER INSERT ON decision_edges REFERENCING NEW TABLE AS touched
FOR EACH STATEMENT EXECUTE FUNCTION announce_edges();
CREATE TRIGGER announce_update AFTER UPDATE ON decision_edges REFERENCING NEW TABLE AS touched
FOR EACH STATEMENT EXECUTE FUNCTION announce_edges();
CREATE TRIGGER announce_delete AFTER DELETE ON decision_edges REFERENCING OLD TABLE AS touched
FOR EACH STATEMENT EXECUTE FUNCTION announce_edges();

CREATE TRIGGER announce_insert AFTER INSERT ON agent_messages REFERENCING NEW TABLE AS touched
FOR EACH STATEMENT EXECUTE FUNCTION announce_messages();

-- A time as every reply gives it.
CREATE FUNCTION rfc3339(moment timestamptz) RETURNS text LANGUAGE sql STABLE PARALLEL SAFE
RETURN to_char(moment AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"');

-- `= ANY`, except that for one workspace it is inlined as `=`, which keeps an index's order.
CREATE FUNCTION among(workspace_id uuid, ids uuid[]) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN cardinality(ids) = 1 THEN workspace_id = ids[1] ELSE workspace_id = ANY(ids) END;

CREATE FUNCTION is_retired(node_type text, status text) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN node_type = 'observation' AND status IN ('superseded', 'abandoned');

-- Direct SQL may have stored anything under "files".
CREATE FUNCTION files_of(metadata jsonb) RETURNS SETOF text
LANGUAGE sql IMMUTABLE PARALLEL SAFE ROWS 2
RETURN jsonb_array_elements_text(
    CASE jsonb_typeof(metadata -> 'files') WHEN 'array' THEN metadata -> 'files' END
);
