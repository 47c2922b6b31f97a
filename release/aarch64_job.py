"""Run by check-aarch64 in an emulated JVM, where Spark's own readers are the oracle.

Argument: a scratch directory.
"""

import sys

from pyspark.sql import SparkSession
from sluice_spark import Sluice

ROWS = """
select id, int(id % 7) k, tinyint(hash(id) % 128) tiny, id % 3 = 0 flag,
  if(id % 11 = 0, null, concat('naïve ', id % 300)) name, sha1(string(id)) digest,
  case id % 50 when 0 then double('nan') when 1 then -0d else hash(id) / 7d end weight,
  decimal(xxhash64(id) % 1000000) * 0.01 price, cast(xxhash64(id) as decimal(30, 4)) large,
  date_from_unix_date(int(id % 9000)) day, timestamp_micros(id * 987654321) time,
  named_struct('a', array(id, null), 'm', map(string(id % 5), float(id))) s
from range(0, 20000, 1, 2)"""
QUERIES = [
    "select * from t",
    "select id, s.m from t where digest like '%abc%' or weight > 3e8 and tiny < 0",
    "select name, count(*), sum(price), max(weight), min(day) from t group by name",
    "select * from t order by large desc limit 5",
    "select count(*), sum(a.price) from t a join t b on a.id = b.id where b.name = 'naïve 7'",
]

spark = (
    SparkSession.builder.master("local[2]")
    .config("spark.sql.extensions", "io.sluice.spark.SluiceExtensions")
    .config("spark.sluice.fallback", "strict")
    .config("spark.sql.shuffle.partitions", 2)
    .config("spark.ui.enabled", False)
    .getOrCreate()
)
spark.sparkContext.setLogLevel("warn")
assert spark._jvm.System.getProperty("os.arch") == "aarch64"

for source, codec in [("parquet", "snappy"), ("orc", "zstd")]:
    path = f"{sys.argv[1]}/{source}"
    spark.sql(ROWS).write.save(path, source, "overwrite", compression=codec)
    spark.read.load(path, source).createOrReplaceTempView("t")
    for query in QUERIES:
        result = Sluice.verify(spark.sql(query))
        assert result.is_proved and result.sluice.rows > 0, f"{source}: {query}\n{result}"
        print(f"The same as Spark's over {source}: {query}")
