"""What Sluice has done in a session or an application."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(frozen=True)
class ReportedReason:
    """Why some scans were left to Spark, wholly or in part. `example` is a scan or a file."""

    reason: str
    remedy: str
    scans: int
    bytes: int
    example: str


@dataclass(frozen=True)
class Report:
    """A scan is native if every split of it was. Bytes are the size of the splits."""

    scans: int
    native_scans: int
    bytes: int
    native_bytes: int
    rows_kept_from_spark: int
    reasons: list[ReportedReason]
    text: str = field(repr=False)

    @property
    def native_share_of_scans(self) -> float:
        return self.native_scans / max(self.scans, 1)

    @property
    def native_share_of_bytes(self) -> float:
        return self.native_bytes / max(self.bytes, 1)

    def __str__(self) -> str:
        return self.text
