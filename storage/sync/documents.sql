-- name: lock
SELECT pg_advisory_xact_lock(hashtext('patchdiff blob'), hashtext(%s))

-- name: uploaders
SELECT uploaded_by FROM document_blobs WHERE content_hash = %(hash)s

-- name: add_uploader
UPDATE document_blobs SET uploaded_by = uploaded_by || %(token)s::text WHERE content_hash = %(hash)s

-- name: add_blob
INSERT INTO document_blobs (content_hash, content, uploaded_by)
VALUES (%(hash)s, %(content)b, ARRAY[%(token)s::text])

-- name: arrived
UPDATE node_documents AS document SET content_missing = false
FROM workspaces AS workspace
WHERE workspace.id = document.workspace_id AND content_hash = %(hash)s AND content_missing
  AND (%(reach)s::text[] IS NULL OR workspace.name = ANY (%(reach)s))

-- name: link_bytes
-- A token has a right to what it uploaded, and to what it can read through another document.
UPDATE node_documents AS document SET content_missing = false
FROM document_blobs AS blob
WHERE document.workspace_id = %(workspace)s AND document.change_id = ANY (%(change_ids)s)
  AND document.content_missing AND blob.content_hash = document.content_hash
  AND (
    %(allowed)s::text[] IS NULL OR %(token)s = ANY (blob.uploaded_by) OR blob.content_hash IN (
        SELECT content_hash FROM node_documents JOIN workspaces ON workspaces.id = workspace_id
        WHERE NOT content_missing AND name = ANY (%(allowed)s)
    )
  )

-- name: fetch
-- Of the documents that share a hash, prefer one that has its bytes and is still attached.
SELECT original_filename, mime_type, content_hash, (
    SELECT content FROM document_blobs AS blob
    WHERE blob.content_hash = chosen.content_hash AND NOT content_missing
)
FROM (
    SELECT document.*
    FROM node_documents AS document JOIN workspaces AS workspace ON workspace.id = workspace_id
    WHERE (document.id = %(id)s::uuid OR content_hash = %(hash)s::text)
      AND (%(reach)s::text[] IS NULL OR workspace.name = ANY (%(reach)s))
    ORDER BY content_missing, detached_at IS NOT NULL, document.inserted_at
    LIMIT 1
) AS chosen
