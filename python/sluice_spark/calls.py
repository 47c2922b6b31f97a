"""Calls the jar through a data source, which works alike with and without Spark Connect."""

from __future__ import annotations

import json
import re
from typing import Any

from pyspark.sql import SparkSession

SOURCE = "io.sluice.spark.SluiceCall"
NO_JAR = (
    "This Spark has no Sluice jar, or one that is older than this package. Build the session with "
    "sluice_spark.configure(builder), or give the jar to spark-submit or the Spark Connect server "
    "with --jars."
)


def require_jar(spark: SparkSession) -> None:
    """Fails with the remedy if the driver has no jar, or one for another Spark."""
    try:
        spark.read.format(SOURCE).load().schema  # noqa: B018 (Connect loads only when asked)
    except Exception as error:
        if misfit := re.search(r"sluice-spark-\S+ does not fit .*", str(error)):
            raise RuntimeError(misfit[0]) from None
        if "DATA_SOURCE_NOT_FOUND" in str(error):
            raise RuntimeError(NO_JAR) from None
        raise


def call(spark: SparkSession, name: str, **options: str) -> tuple[str, dict[str, Any]]:
    """The result's text, and its fields."""
    (row,) = spark.read.format(SOURCE).options(call=name, **options).load().collect()
    return row.text, json.loads(row.json)
