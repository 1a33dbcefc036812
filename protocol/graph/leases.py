"""A lease lets one caller finish a run of writes to a branch before another starts."""

import math
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from patchdiff_hub.protocol.callers import Caller
from patchdiff_hub.protocol.refusals import Refusal
from patchdiff_hub.protocol.text import timestamp

LockScope = Literal["branch", "workspace", "none"]


def lock_key(scope: str, branch: str) -> str | None:
    """What a write to `branch` must hold, if anything."""
    return {"workspace": "*", "none": None}.get(scope, branch)


@dataclass(frozen=True, slots=True)
class Lease:
    workspace_wide: bool
    key: str
    holder: str
    session: str | None
    client: str
    client_version: str
    acquired_at: datetime
    expires_at: datetime
    seconds_left: float  # By the database's clock, when it was read.

    def is_held_by(self, caller: Caller) -> bool:
        return not caller.anonymous and self.holder == caller.name

    def refusal(self, workspace: str, branch: str) -> Refusal:
        if self.workspace_wide:
            held, advice = f"All of {workspace}", "Retry then."
        else:
            held = f"Branch {branch}" if branch else "The unnamed branch"
            held, advice = f"{held} of {workspace}", "Retry, or use another branch."
        seconds = max(1, math.ceil(self.seconds_left))
        return Refusal(
            "lease_held",
            f"{held} is held by {self.holder} for {seconds} s. {advice}",
            holder=self.holder,
            branch=branch,
            expires_at=timestamp(self.expires_at),
            retry_after=round(self.seconds_left, 3),
        )
