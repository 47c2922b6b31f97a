"""An aid for writers of Delta tables."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager

from pyspark.sql import SparkSession

from sluice_spark.calls import require_jar


@contextmanager
def delta_codec(spark: SparkSession, table: str) -> Iterator[None]:
    """Makes the writes inside follow a Delta table's `delta.parquet.compression.codec`.

    It holds for the whole session meanwhile. `table` is a name, or a path with a slash in it.
    """
    require_jar(spark)
    with closing(spark._jvm.io.sluice.spark.formats.delta.DeltaCodec(spark._jsparkSession, table)):
        yield
