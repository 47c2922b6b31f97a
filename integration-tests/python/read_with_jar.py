"""Run by InstallSuite under spark-submit, with the jar given only by --jars."""

import sys

from pyspark.sql import SparkSession

spark = SparkSession.builder.config("spark.sluice.fallback", "error").getOrCreate()
path = sys.argv[1]
spark.sql("select id, named_struct('a', array(string(id))) s from range(1000)").write.parquet(path)
expected = sorted(spark.read.parquet(path).collect())
print("Spark's reader works")
assert sorted(spark.read.format("sluice").load(path).collect()) == expected
print("Sluice agrees")
