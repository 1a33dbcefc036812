"""The checker: two hubs on one database suffer faults, and what they said is held against them."""

from patchdiff_hub.hub.swarm.faults.trial import Plan, check

__all__ = ["Plan", "check"]
