"""The listener actor: one LISTEN connection, fanned out to every subscriber."""

from patchdiff_hub.actors.listener.actor import Listener
from patchdiff_hub.actors.listener.subscriptions import Subscription

__all__ = ["Listener", "Subscription"]
