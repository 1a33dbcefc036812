"""The bounds of the sync routes. Each name ends in its unit."""

from patchdiff_hub.protocol.limits import MIB

BODY_BYTES = 64 * MIB  # Of a request, and so of one document.
OPS_PER_CALL = 5_000
LOCATE_IDS = 1_000
ROOTS_PER_CALL = 100
ROOTS_PER_CLAIM = 1_000  # Every sync request reads the claim.
LABEL_CHARS = 255  # Of an op id, a theme's name, a MIME type and the like; some are index keys.
FILENAME_CHARS = 1_024
EXAMPLE_ROWS = 10  # Enough to see why rows were skipped.
AUDIT_ROWS = 1_000
