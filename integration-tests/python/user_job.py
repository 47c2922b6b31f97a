"""Run by InstallSuite under spark-submit, which is given the jar and the extension.

Arguments: a scratch directory, and the steps to run.
"""

import sys
import time
from pathlib import Path

from metastore import with_hive
from pyspark.sql import SparkSession
from pyspark.sql.functions import pandas_udf, udf
from sluice_spark import delta_codec

directory, *steps = sys.argv[1:]
spark = (
    with_hive(SparkSession.builder, directory)
    .config("spark.sluice.fallback", "error")
    .config("spark.sql.shuffle.partitions", 2)
    .getOrCreate()
)
ROWS = "select id, named_struct('a', array(string(id))) s, int(id % 3) p from range(100000)"
CHECKSUM = "select count(*), sum(hash(id, s, p)) from {} where id > 10"
PATH = f"{directory}/data"


def native(frame):
    """Under fallback=error, a scan that the plan gives to Sluice is read natively or fails."""
    plan = frame._jdf.queryExecution().executedPlan().toString()
    assert "SluiceScan" in plan or "Format: Sluice" in plan, plan
    return frame.collect()


def check(table):
    assert native(spark.sql(CHECKSUM.format(table))) == expected(), table


def expected():
    return spark.sql(CHECKSUM.format(f"({ROWS})")).collect()


def stock():
    spark.sql(ROWS).write.parquet(PATH)
    assert spark.sql(CHECKSUM.format(f"parquet.`{PATH}`")).collect() == expected()


def scans():
    spark.read.format("sluice").load(PATH).createOrReplaceTempView("source")
    check("source")
    check(f"parquet.`{PATH}`")
    spark.conf.set("spark.sluice.storage.route", "hadoop")
    check("source")
    check(f"parquet.`{PATH}`")
    spark.conf.unset("spark.sluice.storage.route")


def maps():
    """Spark before 3.5.4 loses the NULLs of a vector's array when it makes a map of it."""
    values = "transform(sequence(0, 2), i -> if((id + i) % 4 = 0, null, id + i))"
    pairs = "transform(vs, (v, k) -> named_struct('k', k, 'v', v))"
    rows = spark.sql(f"select vs, {pairs} a from (select {values} vs from range(0, 9, 1, 1))")
    rows.write.parquet(f"{directory}/pairs")
    for column in ["map_from_arrays(a.k, a.v)", "map_from_arrays(array(0, 1, 2), vs)"]:
        ours = native(spark.read.parquet(f"{directory}/pairs").selectExpr(column))
        assert ours == rows.selectExpr(column).collect(), ours


def udfs():
    spark.sql(ROWS).limit(9).write.partitionBy("p").parquet(f"{directory}/partitioned")
    functions = [udf(lambda n: n + 1, "long"), pandas_udf(lambda n: n + 1, "long")]
    for source in ["sluice", "parquet"]:
        data = spark.read.format(source).load(PATH).coalesce(1)
        for increment in functions:
            rows = native(data.select("id", "s", increment("id").alias("next")).limit(5))
            assert [(row.next, row.s.a) for row in rows] == [(r.id + 1, [str(r.id)]) for r in rows]
            assert len(rows) == 5
        partitioned = spark.read.format(source).load(f"{directory}/partitioned")
        # Through Arrow, this query hangs Spark 4.2.0 with or without Sluice.
        is_first = udf(lambda p: p == 1, "boolean", useArrow=False)
        assert len(native(partitioned.where(is_first("p")))) == 3


def create():
    spark.sql(f"create table ours using sluice partitioned by (p) as {ROWS}")
    spark.sql(f"create table hives stored as parquet as {ROWS}")
    spark.sql(f"create table hives_orc stored as orc as {ROWS}")


def reopen():
    check("ours")
    check("hives")
    check("hives_orc")


def joins():
    """Run on two executors. One is killed once the shuffles are written, so they are run again.

    The directory has a folder of tables, and one of queries over them.
    """
    for table in Path(directory, "tables").iterdir():
        spark.read.parquet(str(table)).createOrReplaceTempView(table.name)
    queries = [file.read_text() for file in Path(directory, "queries").iterdir()]
    spark.conf.set("spark.sluice.enabled", False)
    answers = [spark.sql(query).collect() for query in queries]
    spark.conf.set("spark.sluice.enabled", True)
    spark.conf.set("spark.sql.autoBroadcastJoinThreshold", -1)
    frames = [spark.sql(query) for query in queries]
    results = [frame.rdd for frame in frames]
    for frame in frames:
        assert "SluiceJoinFilter" in frame._jdf.queryExecution().executedPlan().toString()
    context = spark.sparkContext._jsc.sc()
    assert context.killExecutor("0")
    while context.getExecutorIds().contains("0"):
        time.sleep(0.1)
    assert answers and all(answers)
    assert [result.collect() for result in results] == answers


def tables():
    """Run with Delta and Iceberg."""
    delta, iceberg = f"delta.`{PATH}`", "ice.db.t"
    spark.sql(
        f"create table {delta} using delta tblproperties ('delta.enableDeletionVectors' = true)"
        f" as {ROWS} limit 0"
    )
    spark.sql(
        f"create table {iceberg} using iceberg"
        f" tblproperties ('write.delete.mode' = 'merge-on-read') as {ROWS} limit 0"
    )
    for table in (delta, iceberg):
        with delta_codec(spark, PATH):
            spark.sql(f"insert into {table} {ROWS} union all select 123456, null, 0")
        spark.sql(f"delete from {table} where id % 123456 = 0")
        frame = spark.sql(CHECKSUM.format(table))
        assert "Sluice" in frame._jdf.queryExecution().executedPlan().toString()
        assert frame.collect() == expected()
    assert list(Path(PATH).glob("*.zstd.parquet"))
    assert list(Path(PATH).glob("deletion_vector*"))


def unloadable():
    """Run where the library cannot load."""
    spark.conf.set("spark.sluice.fallback", "allow")
    stock()
    print(spark.read.parquet(PATH)._jdf.queryExecution().executedPlan().toString())


for step in steps:
    globals()[step]()
    print(f"step {step} passed")
