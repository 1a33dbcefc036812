"""The tools of the decision graph."""

from patchdiff_hub.hub.tools.graph import messages, reads, stories, upkeep, writes

TOOLS = [*messages.TOOLS, *reads.TOOLS, *stories.TOOLS, *upkeep.TOOLS, *writes.TOOLS]
