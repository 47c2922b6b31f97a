"""What both readers made of a query."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(frozen=True)
class ReaderRun:
    """What one reader made of a query. `unmatched` counts the rows that the other lacks."""

    rows: int
    millis: int
    bytes_read: int
    unmatched: int
    unmatched_examples: list[str]


@dataclass(frozen=True)
class ScanLeftToSpark:
    """A scan that Sluice did not read. `files` is empty if that holds for all of it."""

    scan: str
    reason: str
    files: list[str]


@dataclass(frozen=True)
class Verification:
    """`is_same` holds even if Spark's reader made both answers, and `is_proved` does not."""

    is_same: bool
    sluice: ReaderRun
    spark: ReaderRun
    scans: int
    left_to_spark: list[ScanLeftToSpark]
    text: str = field(repr=False)
    proves_nothing_because: str | None = None
    differing_columns: list[str] = field(default_factory=list)
    allowances: list[str] = field(default_factory=list)

    @property
    def is_proved(self) -> bool:
        return self.is_same and self.proves_nothing_because is None

    def __str__(self) -> str:
        return self.text
