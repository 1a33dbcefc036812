"""Backups: every table at one moment, and the archive files that those tables name."""

from patchdiff_hub.storage.backups.format import Backup, Manifest, is_backup, open_backup
from patchdiff_hub.storage.backups.restoring import Restoration
from patchdiff_hub.storage.backups.taking import take

__all__ = ["Backup", "Manifest", "Restoration", "is_backup", "open_backup", "take"]
