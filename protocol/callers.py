"""Who is calling, and what their token allows."""

import unicodedata
from dataclasses import dataclass
from typing import Literal

from patchdiff_hub.protocol import limits
from patchdiff_hub.protocol.refusals import Refusal, invalid

Scope = Literal["read", "write", "save"]


@dataclass(frozen=True, slots=True)
class Grant:
    """What one token may do. `workspaces` is None where it may use them all."""

    token: str
    scopes: frozenset[Scope]
    workspaces: frozenset[str] | None = None

    def allows(self, workspace: str) -> bool:
        return self.workspaces is None or workspace in self.workspaces

    def require_scope(self, scope: Scope) -> None:
        if scope not in self.scopes:
            raise Refusal(
                "forbidden",
                f"The token {self.token!r} lacks the {scope} scope. "
                "Leave this step to a caller whose token has it.",
            )

    def require_workspace(self, workspace: str) -> None:
        if not self.allows(workspace):
            allowed = ", ".join(sorted(self.workspaces or ()))
            raise Refusal("forbidden", f"The token {self.token!r} is only for: {allowed}.")


MAIN_GRANT = Grant("main", frozenset({"read", "write", "save"}))


@dataclass(frozen=True, slots=True)
class Caller:
    name: str
    grant: Grant = MAIN_GRANT
    named: bool = True  # False where the hub made the name up from the client and its session.
    session: str | None = None
    client: str = ""
    client_version: str = ""

    @property
    def anonymous(self) -> bool:
        """Whether the hub has no way to know this caller again."""
        return not self.named and self.session is None


def workspace_name(raw: str) -> str:
    """The one spelling of a workspace's name."""
    name = unicodedata.normalize("NFC", raw.strip().lower())
    if not 0 < len(name) <= limits.NAME_CHARS:
        raise invalid(f"A workspace's name has 1 to {limits.NAME_CHARS} characters.")
    if any(char in "/\\" or unicodedata.category(char) in ("Cc", "Cf", "Cs") for char in name):
        raise invalid("A workspace's name cannot hold a slash, or a control or format character.")
    return name
