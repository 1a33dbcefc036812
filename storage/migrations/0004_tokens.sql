-- Named tokens. A revoked one keeps its row, so that its name in history means one token only.
CREATE TABLE tokens (
    name text PRIMARY KEY,
    sha256 bytea NOT NULL UNIQUE,
    scopes text[] NOT NULL CHECK (scopes <@ ARRAY['read', 'write', 'save']),
    workspaces text[],  -- NULL allows them all.
    created_at timestamptz NOT NULL DEFAULT now(),
    revoked_at timestamptz
);

-- A trigger, so that a token revoked in psql stops working just as soon.
CREATE FUNCTION announce_tokens() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NOTIFY patchdiff_tokens;
    RETURN NULL;
END
$$;

CREATE TRIGGER announce AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON tokens
FOR EACH STATEMENT EXECUTE FUNCTION announce_tokens();
