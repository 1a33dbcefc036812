"""An entry of a workspace's log, and the event that announces it."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from patchdiff_hub.protocol.diff import Hunk
from patchdiff_hub.protocol.files import Change
from patchdiff_hub.protocol.refusals import Json

Kind = Literal["commit", "refusal", "save", "discard", "claim"]


@dataclass(frozen=True, slots=True)
class Author:
    """Who did something, and why."""

    agent: str
    token: str | None = None
    intent: str | None = None
    parent: int | None = None
    decision: str | None = None


@dataclass(slots=True)
class Entry:
    kind: Kind
    author: Author
    paths: list[str]
    changes: list[Change] = field(default_factory=list)
    code: str | None = None
    reverts: list[int] | None = None
    announced: Json = field(default_factory=dict)  # More keys for the event.
    # Only PostgreSQL can number an entry, so these are set once it is durable.
    seq: int = 0
    cycle: int = 0

    def event(self, branch: str) -> Json:
        optional = {
            "code": self.code,
            "parent": self.author.parent,
            "decision": self.author.decision,
        }
        return {
            "table": "append_only_pdcp_logs",
            "op": self.kind.upper(),
            "branch": branch,
            "agent": self.author.agent,
            "intent": self.author.intent,
            "paths": self.paths,
            **{key: value for key, value in optional.items() if value is not None},
            **self.announced,
        }


class LedgerRow(NamedTuple):
    """One file's part in a logged entry. A hash is None where the file was absent."""

    seq: int
    agent: str
    intent: str | None
    before: bytes | None
    after: bytes | None
    hunks: list[Hunk]
