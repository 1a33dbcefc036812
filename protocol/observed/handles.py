"""Upstream stores its snapshots and observations. Here each id holds all that it stands for."""

import struct
from dataclasses import dataclass
from hashlib import blake2s
from typing import Any
from uuid import UUID

from patchdiff_hub.protocol.files import Text
from patchdiff_hub.protocol.refusals import Json, Refusal


class Rejection(Refusal):
    """Upstream's `status: "rejected"`. A `reason` of its own makes it worth a retry."""

    def __init__(
        self, code: str, detail: str, /, reason: str = "context_invalid", **details: Any
    ) -> None:
        super().__init__(code, detail, **details)
        self.reason = reason

    def to_json(self) -> Json:
        said = {"failure_reason": self.reason, "failure_detail": self.message, **self.details}
        return {"status": "rejected", "code": self.code or None, **said}


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    target_file_id: str
    expected_target_version: int
    expected_current_hash: str
    observation_bundle_id: str


@dataclass(frozen=True)
class Target:
    """A file's draft at one moment. Its id is its path, and its version its count of commits."""

    path: str
    version: int
    text: Text

    @property
    def hash(self) -> str:
        return self.text.sha.hex()

    @property
    def current(self) -> Json:
        return {"version": self.version, "hash": self.hash}

    @property
    def heading(self) -> Json:
        return {"target_file_id": self.path, "version": self.version, "current_hash": self.hash}

    @property
    def snapshot(self) -> Snapshot:
        body = _digest(self.path, 4) + struct.pack(">I", self.version % 2**32) + self.text.sha[:4]
        return Snapshot(
            target_file_id=self.path,
            expected_target_version=self.version,
            expected_current_hash=self.hash,
            observation_bundle_id=str(UUID(bytes=body + _digest(body.hex(), 4))),
        )

    def observation_id(self, start: int, end: int) -> str:
        check = _digest(f"{self.snapshot.observation_bundle_id} {start} {end}", 8)
        return str(UUID(bytes=struct.pack(">II", start, end) + check))

    def scope_of(self, observation_id: str) -> tuple[int, int] | None:
        start, end = struct.unpack(">II", _bytes_of(observation_id)[:8])
        return (start, end) if self.observation_id(start, end) == observation_id else None

    def check(self, snapshot: Snapshot) -> None:
        again = "Observe the scopes again, and commit with a new client_request_id."
        if snapshot.expected_target_version != self.version:
            detail = f"The target is now at version {self.version}. {again}"
            raise Rejection("BUNDLE_VERSION_MISMATCH", detail, "target_version_mismatch")
        if snapshot.expected_current_hash != self.hash:
            detail = f"The target's text has changed. {again}"
            raise Rejection("BUNDLE_HASH_MISMATCH", detail, "target_hash_mismatch")
        given = _bytes_of(snapshot.observation_bundle_id)
        if given[12:] != _digest(given[:12].hex(), 4):
            raise Rejection("BUNDLE_NOT_FOUND", f"No observation issued that bundle. {again}")
        if given[:4] != _digest(self.path, 4):
            raise Rejection("BUNDLE_TARGET_MISMATCH", f"That bundle is another target's. {again}")
        if snapshot.observation_bundle_id != self.snapshot.observation_bundle_id:
            raise Rejection("BUNDLE_ALREADY_CONSUMED", f"That bundle is of an older text. {again}")


def log_id(seq: int) -> str:
    return str(UUID(int=seq))


def seq_of(log_id: str) -> int:
    """Zero, which is no seq, if it is not a log id."""
    seq = int.from_bytes(_bytes_of(log_id))
    return seq if seq < 2**63 else 0


def derived_id(*parts: object) -> str:
    return str(UUID(bytes=_digest(repr(parts), 16)))


def _bytes_of(text: str) -> bytes:
    try:
        return UUID(text).bytes
    except ValueError:
        return bytes(16)


def _digest(text: str, size: int) -> bytes:
    return blake2s(text.encode(), digest_size=size).digest()
