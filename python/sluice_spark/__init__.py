"""Sluice, a native scan for Apache Spark."""

from sluice_spark.delta import delta_codec
from sluice_spark.report import Report, ReportedReason
from sluice_spark.session import configure
from sluice_spark.sluice import Sluice
from sluice_spark.verification import ReaderRun, ScanLeftToSpark, Verification

__all__ = [
    "ReaderRun",
    "Report",
    "ReportedReason",
    "ScanLeftToSpark",
    "Sluice",
    "Verification",
    "configure",
    "delta_codec",
]
