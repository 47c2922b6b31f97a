"""Runs a query through both readers."""

from __future__ import annotations

import json
from dataclasses import dataclass, field

from pyspark.sql import DataFrame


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
    is_same: bool
    sluice: ReaderRun
    spark: ReaderRun
    scans: int
    left_to_spark: list[ScanLeftToSpark]
    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.text


class Sluice:
    @staticmethod
    def verify(query: DataFrame) -> Verification:
        """Compares the rows that Sluice and Spark's reader give for a query, in any order."""
        result = query.sparkSession._jvm.io.sluice.spark.Sluice.verify(query._jdf)
        fields = json.loads(result.json())
        return Verification(
            fields["same"],
            ReaderRun(**fields["sluice"]),
            ReaderRun(**fields["spark"]),
            fields["scans"],
            [ScanLeftToSpark(**scan) for scan in fields["left"]],
            result.toString(),
        )
