"""Writing a branch's drafts to the root: all or nothing, also across a crash."""

from patchdiff_hub.actors.saving.marks import SaveRequest, resolve
from patchdiff_hub.actors.saving.steps import Saved, check, recover, save

__all__ = ["SaveRequest", "Saved", "check", "recover", "resolve", "save"]
