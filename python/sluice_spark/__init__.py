"""Sluice, a native scan for Apache Spark."""

from sluice_spark.delta import delta_codec
from sluice_spark.session import configure
from sluice_spark.verification import ReaderRun, ScanLeftToSpark, Sluice, Verification

__all__ = ["ReaderRun", "ScanLeftToSpark", "Sluice", "Verification", "configure", "delta_codec"]
