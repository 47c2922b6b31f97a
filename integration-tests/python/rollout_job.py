"""Run by RolloutSuite, under spark-submit or as a client of Spark Connect.

Arguments: a scratch directory, and the steps to run.
"""

import html
import json
import os
import re
import sys
import time
from pathlib import Path
from urllib.request import urlopen

from metastore import with_hive
from pyspark.sql import SparkSession
from sluice_spark import Sluice, delta_codec

directory, *steps = sys.argv[1:]
builder = SparkSession.builder.config("spark.sql.shuffle.partitions", 2)
if {"hive", "driver_only"} & set(steps):
    builder = with_hive(builder, directory)
spark = builder.getOrCreate()
HIVE = "Spark reads this table with Hive's SerDe"


def table():
    rows = spark.sql("select id, id % 10 k from range(0, 1000, 1, 1)")
    rows.write.mode("ignore").parquet(f"{directory}/native")
    return spark.read.parquet(f"{directory}/native")


def fails(action, *parts):
    try:
        action()
    except Exception as error:  # noqa: BLE001 (each Spark has its own classes)
        assert all(part in str(error) for part in parts), error
    else:
        raise AssertionError(f"no failure with {parts}")


def page(path):
    with urlopen(spark.sparkContext.uiWebUrl + path) as response:
        return response.read().decode()


def nodes_on_sql_page():
    """The label of each node in the graph of the latest query."""
    queries = f"/api/v1/applications/{spark.sparkContext.applicationId}/sql?length=1000"
    spark.sparkContext._jsc.sc().listenerBus().waitUntilEmpty()
    while (latest := json.loads(page(queries))[-1])["status"] != "COMPLETED":
        time.sleep(0.1)
    graph = html.unescape(page(f"/SQL/execution/?id={latest['id']}"))
    return re.findall(r'labelType="html" label="(.*?)(?<!\\)"', graph)


def ui():
    """Two scans in one stage. The directory has a table `odd`, whose one file is not native."""
    ours = table().where("k = 3").select("id")
    assert len(ours.union(spark.read.parquet(f"{directory}/odd")).collect()) == 107
    native, odd = [node for node in nodes_on_sql_page() if "Scan sluice" in node]
    for metric in ["splits read natively: 1", "rows kept from Spark: 900", "reader: none"]:
        assert metric in native, native
    for metric in ["splits read by Spark: 1", "reader: columns kept in another file"]:
        assert metric in odd, odd


def unconverted():
    spark.conf.set("spark.sql.hive.convertMetastoreParquet", False)
    spark.sql("create table hives stored as parquet as select id from range(0, 10, 1, 1)")


def hive():
    unconverted()
    query = "select * from hives"
    spark.conf.set("spark.sluice.fallback", "strict")
    fails(lambda: spark.sql(query).collect(), "SLUICE_UNSUPPORTED", HIVE)
    spark.conf.set("spark.sluice.fallback", "error")
    for mode in ["", "formatted"]:
        assert HIVE in spark.sql(f"explain {mode} {query}").first()[0]
    assert len(spark.sql(query).collect()) == 10
    assert any("SluiceNotNative" in node and HIVE in node for node in nodes_on_sql_page())
    spark.conf.unset("spark.sluice.fallback")
    (reason,) = [reason for reason in Sluice.report(spark).reasons if reason.reason == HIVE]
    assert reason.bytes == sum(f.stat().st_size for f in Path(directory).glob("*/hives/part*"))
    assert "convertMetastoreParquet" in reason.remedy


def trial():
    rows = table().where("k = 3").cache()
    result = Sluice.verify(rows)
    assert result.is_proved and result.sluice.rows == 100 and result.scans == 1, result
    assert rows.storageLevel.useMemory
    rows.unpersist()
    assert Sluice.verify(rows.select("id", "id")).is_proved
    random = "double(java_method('java.lang.Math', 'random'))"
    noisy = rows.selectExpr("id", f"{random} `a,b`", f"1 + {random} * 1e-12 x")
    assert Sluice.verify(noisy).differing_columns == ["a,b", "x"]
    assert Sluice.verify(noisy, ignore="a,b", tolerance=1e-9).is_proved
    spark.sql(f"create table tried (id long) using parquet location '{directory}/tried'")
    command = Sluice.verify(spark.sql("insert into tried values (1)"))
    assert not command.is_proved and "Nothing was proved" in str(command)
    assert spark.table("tried").count() == 1
    assert not [view for view in spark.catalog.listTables() if view.isTemporary]


def report():
    so_far = Sluice.report(spark)
    assert (so_far.scans, so_far.native_scans) == (4, 2) and 0 < so_far.native_share_of_bytes < 1
    assert len(so_far.reasons) == 2, so_far
    (running,) = Path(directory, "events").glob("[!.]*")
    assert Sluice.report(spark, running).scans <= so_far.scans
    Path(directory, "report").write_text(str(so_far))
    print(f"the report is\n{so_far}")


def replay():
    (log,) = Path(directory, "events").glob("[!.]*")
    assert str(Sluice.report(spark, log)) == Path(directory, "report").read_text()
    assert Sluice.report(spark).scans == 0


def sessions():
    """Each client of Spark Connect has its own report."""
    other = SparkSession.builder.remote(os.environ["SPARK_REMOTE"]).create()
    assert len(other.read.parquet(f"{directory}/native").where("k = 3").collect()) == 100
    report = Sluice.report(other)
    assert (report.scans, report.native_scans, report.rows_kept_from_spark) == (1, 1, 900), report


def driver_only():
    rows = table()
    source = spark.read.format("sluice").load(f"{directory}/native")
    for query in [rows, rows.groupBy("k").count(), source]:
        fails(query.collect, "SluiceJarIsMissingOnThisExecutor")
    unconverted()
    assert len(spark.table("hives").sortWithinPartitions("id").collect()) == 10
    spark.conf.set("spark.sql.parquet.enableVectorizedReader", False)
    assert len(table().groupBy("k").count().collect()) == 10


def from_python(*parts):
    fails(lambda: Sluice.verify(table()), *parts)
    fails(lambda: Sluice.report(spark), *parts)
    fails(delta_codec(spark, directory).__enter__, *parts)
    assert table().count() == 1000


def no_jar():
    from_python("has no Sluice jar", "configure(builder)")


def wrong_jar():
    remedy = f"Use sluice-spark-{spark.version[:3]}_"
    spark.conf.set("spark.sluice.fallback", "error")
    from_python("does not fit", remedy)
    spark.sql("set spark.sluice.fallback=strict")
    fails(lambda: table().count(), "SLUICE_UNSUPPORTED", "does not fit", remedy)
    spark.sql("set spark.sluice.fallback=allow")
    assert table().count() == 1000


for step in steps:
    globals()[step]()
    print(f"step {step} passed")
