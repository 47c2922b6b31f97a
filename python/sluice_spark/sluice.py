"""The counterpart of the jar's `Sluice` object."""

from __future__ import annotations

import json
import uuid
from collections.abc import Iterable

from pyspark.sql import DataFrame, SparkSession

from sluice_spark.calls import call, require_jar
from sluice_spark.report import Report, ReportedReason
from sluice_spark.verification import ReaderRun, ScanLeftToSpark, Verification


class Sluice:
    @staticmethod
    def verify(
        query: DataFrame, ignore: str | Iterable[str] = (), tolerance: float = 0.0
    ) -> Verification:
        """Compares the rows that Sluice and Spark's reader give for a query, in any order.

        The columns in `ignore` are computed, but not compared. Floats may differ by `tolerance`,
        as a share of the larger.
        """
        require_jar(query.sparkSession)
        view = f"sluice_verify_{uuid.uuid4().hex}"
        options = {
            "view": view,
            "dropView": "true",
            "ignore": json.dumps([ignore] if isinstance(ignore, str) else list(ignore)),
            "tolerance": repr(float(tolerance)),
        }
        query.createTempView(view)
        text, fields = call(query.sparkSession, "verify", **options)
        return Verification(
            fields["same"],
            ReaderRun(**fields["sluice"]),
            ReaderRun(**fields["spark"]),
            fields["scans"],
            [ScanLeftToSpark(**scan) for scan in fields["left"]],
            text,
            fields["proves_nothing_because"],
            fields["differing_columns"],
            fields["allowances"],
        )

    @staticmethod
    def report(spark: SparkSession, event_log: str | None = None) -> Report:
        """What has been native in the session so far, or in the application that wrote a log."""
        require_jar(spark)
        options = {} if event_log is None else {"eventLog": str(event_log)}
        text, fields = call(spark, "report", **options)
        reasons = [ReportedReason(**reason) for reason in fields.pop("reasons")]
        return Report(**fields, reasons=reasons, text=text)
