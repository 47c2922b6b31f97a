package io.sluice.it.tables

import java.io.File
import java.util.concurrent.atomic.AtomicInteger

import scala.collection.JavaConverters._

import org.apache.iceberg.Files
import org.apache.iceberg.hadoop.HadoopFileIO
import org.apache.iceberg.io.{InputFile, SeekableInputStream}
import org.apache.iceberg.types.Types
import org.apache.spark.sluice.StageCounters
import org.apache.spark.sql.execution.exchange.{ReusedExchangeExec, ShuffleExchangeExec}
import io.sluice.harness.TableFormats
import io.sluice.it.{Outcome, ParquetFiles}
import io.sluice.spark.Sluice

/** A FileIO that reads in a way of its own. */
class OwnFileIO extends HadoopFileIO {
  override def newInputFile(path: String): InputFile = {
    val file = Files.localInput(path)
    new InputFile {
      override def getLength: Long = file.getLength
      override def location(): String = path
      override def exists(): Boolean = file.exists()
      override def newStream(): SeekableInputStream = {
        if (path.endsWith(".parquet")) OwnFileIO.dataStreams.incrementAndGet()
        file.newStream()
      }
    }
  }

  override def newInputFile(path: String, length: Long): InputFile = newInputFile(path)
}

object OwnFileIO {
  val dataStreams = new AtomicInteger
}

class IcebergSuite extends IcebergTables {
  private val MergeOnRead = "write.delete.mode" -> "merge-on-read"

  private def partitioned(namespace: String = "ice.db") = {
    val table = create(
      namespace,
      s"(id bigint, p int) using iceberg partitioned by (p) ${clause(Seq(MergeOnRead))}")
    sql(
      s"insert into $table select id, id % 4 from range(20000)",
      s"delete from $table where id % 10 = 3")
    table
  }

  test("metadata columns, under deletes and a spec that has changed") {
    val table = partitioned()
    sql(
      s"alter table $table add partition field bucket(2, id)",
      s"insert into $table values (-1, null), (-2, 1)")
    same(s"select id, _file, _pos, _spec_id, _partition, input_file_name() from $table")
    same(s"select _pos from $table where _pos < 9 and id > 5 and _spec_id = 0")
    same(s"select _partition.p, count(*) from $table group by 1")
    leftFor("column _deleted is not native", spark.sql(s"select id, _deleted from $table"))
  }

  test("identity partition values fill files that lack the column") {
    val (source, table) = (
      newPath(),
      create(
        "ice.db",
        "(id bigint, day date, name string) using iceberg partitioned by (day, name)"))
    spark
      .sql("select id, date'2024-01-01' + int(id) day, if(id = 0, null, 'x') name from range(2)")
      .write
      .partitionBy("day", "name")
      .parquet(source)
    sql(s"call ice.system.add_files('$table', '`parquet`.`$source`')")
    // Older releases import a NULL as text.
    val rows = same(s"select * from $table").rows.map(_.replace("'null'", "null"))
    assert(rows == Seq("{0,19723,null}", "{1,19724,'x'}"))
    expect(s"select name from $table where day > date'2024-01-01' or id = 7", "{'x'}")
  }

  for (format <- Seq("parquet", "orc"))
    test(s"UUIDs, fixed bytes and ancient times in $format are read as Iceberg reads them") {
      val table = iceberg("d date, t timestamp", "write.format.default" -> format)
      load(table)
        .updateSchema()
        .addColumn("u", Types.UUIDType.get)
        .addColumn("f", Types.FixedType.ofLength(2))
        .commit()
      val uuid = "f79c3e09-677c-4bbd-a479-3f349cb785e7"
      sql(
        s"insert into $table select date'1000-01-01', timestamp'1000-01-01', if(id % 2 = 0, '$uuid', null), x'6162' from range(500)")
      sql(s"insert into $table select null, null, uuid(), null from range(50)")
      withConf("spark.sql.parquet.datetimeRebaseModeInRead" -> "EXCEPTION") {
        same(s"select * from $table")
        expect(
          s"select distinct d, u, f from $table where u like '%-677c-4bbd-%'",
          s"{-354285,'$uuid','ab'}")
      }
    }

  test("files are read through a FileIO that is not Hadoop's") {
    val settings = TableFormats.icebergCatalog(
      "own",
      newPath()) + ("spark.sql.catalog.own.io-impl" -> classOf[OwnFileIO].getName)
    withConf(settings.toSeq: _*) {
      val table = partitioned("own.db")
      same(s"select * from $table where id > 10")
      sql(s"insert into $table values (-1, 9)")
      val before = OwnFileIO.dataStreams.get
      assert(ours(spark.sql(s"select * from $table where p = 9")).rows == Seq("{-1,9}"))
      assert(OwnFileIO.dataStreams.get > before)
    }
  }

  test("a table on another of Hadoop's file systems") {
    withConf(TableFormats.icebergCatalog("far", s"elsewhere://${newPath()}").toSeq: _*)(
      assert(same(s"select * from ${partitioned("far.db")}").rows.size == 18000))
  }

  test(
    "dynamic pruning, partitioned joins and reuse still work, and scans that differ are not reused") {
    val (table, other) = (partitioned(), partitioned())
    val keys = iceberg("p int, name string")
    sql(s"insert into $keys values (1, 'one'), (2, 'two')")
    val (_, counters) = StageCounters.during(spark.sparkContext)(
      ours(spark.sql(s"select id from $table join $keys using (p) where name = 'two'")))
    assert(counters("rows decoded") <= 5002)
    withConf(
      "spark.sql.autoBroadcastJoinThreshold" -> -1,
      "spark.sql.sources.v2.bucketing.enabled" -> true,
      "spark.sql.requireAllClusterKeysForCoPartition" -> false,
      "spark.sql.iceberg.planning.preserve-data-grouping" -> true) {
      val joined = same(s"select * from $table join $other using (p, id)")
      assert(Outcome.find(joined.plan)(_.isInstanceOf[ShuffleExchangeExec]).isEmpty)
      val nested = iceberg("id bigint, s struct<k: int>")
      sql(
        s"alter table $nested add partition field s.k",
        s"insert into $nested select id, named_struct('k', int(id % 3)) from range(30)")
      same(s"select a.id, b.id from $nested a join $nested b on a.s.k = b.s.k")
    }
    def isReused(left: String, right: String) = {
      val sides =
        Seq(left, right).map(test => s"select distinct name from $keys where name like '$test'")
      Outcome
        .find(same(sides.mkString(" union all ")).plan)(_.isInstanceOf[ReusedExchangeExec])
        .nonEmpty
    }
    assert(isReused("%ne", "%ne") && !isReused("%ne", "%wo"))
  }

  test("other file formats are left to Iceberg, and metadata tables are no fallback") {
    val table = iceberg("id bigint", "write.format.default" -> "avro")
    sql(s"insert into $table values (1)")
    leftFor("AVRO files are not native", spark.table(table))
    assert(withTakeover(spark.table(s"$table.files").collect()).length == 1)
  }

  test("a file that is not native is read by Iceberg, with the filter and the deletes applied") {
    val table = iceberg("id int, s struct<a: int>", MergeOnRead)
    sql(s"insert into $table values (1, struct(1)), (5, struct(5))")
    importFile(table, "select int(id) id, named_struct('a', 0) s from range(2, 6)")
    sql(s"delete from $table where id = 4")
    val answer = leftFor(
      "schema.name-mapping.default",
      spark.sql(s"select id, s is null from $table where id > 2"))
    assert(answer.rows.map(_.take(2)) == Seq("{3", "{5", "{5"))
  }

  test("a stored type that is no promotion is Iceberg's to judge") {
    for ((declared, stored) <- Seq(
        "timestamp" -> "5L",
        "decimal(9,3)" -> "cast(1.25 as decimal(4,2))",
        "double" -> "5",
        "decimal(20,0)" -> "5")) {
      val table = iceberg(s"t $declared")
      importFile(table, s"select $stored t")
      assertMentions(
        refused(withTakeover(Outcome.of(spark.table(table)))).messages,
        "SLUICE_UNSUPPORTED",
        "does not promote")
      // A file that falls back is read by Iceberg's row reader.
      val byRows = Outcome.of(spark.read.option("vectorization-enabled", false).table(table))
      assert(mayFallBack(Outcome.of(spark.table(table))) == byRows, declared)
    }
  }

  test("each of Iceberg's switches for its vectorized reader is obeyed") {
    val (table, switchedOff) =
      (iceberg("id bigint"), iceberg("id bigint", "read.parquet.vectorization.enabled" -> false))
    sql(s"insert into $table values (1)", s"insert into $switchedOff values (1)")
    val reason = "vectorized reader is off"
    leftFor(reason, spark.table(switchedOff))
    leftFor(reason, spark.read.option("vectorization-enabled", false).table(table))
    withConf("spark.sql.iceberg.vectorization.enabled" -> false)(
      leftFor(reason, spark.table(table)))
    withConf("spark.sql.iceberg.vectorization.enabled" -> true)(same(s"select * from $switchedOff"))
  }

  test("an imported file's false bounds let no row through") {
    val table = iceberg("c string")
    importFile(table, "select * from values 'DE', 'FR', null t(c)")
    ParquetFiles.editFooter(
      new File(load(table).newScan().planFiles().asScala.head.file.location.stripPrefix("file:"))) {
      footer =>
        ParquetFiles
          .chunks(footer)
          .head
          .getStatistics
          .setMax_value("DE".getBytes("UTF-8"))
          .setNull_count(0): Unit
    }
    expect(s"select c from $table where c = 'DE'", "{'DE'}")
  }

  test("a file that is emptied or missing fails the query, whatever Spark is told to ignore") {
    for (format <- Seq("parquet", "orc")) {
      val table = iceberg("id bigint", "write.format.default" -> format)
      sql(s"insert into $table values (1)")
      val file = new File(load(table).newScan().planFiles().asScala.head.file.location)
      def assertFails() = withConf(
        "spark.sql.files.ignoreMissingFiles" -> true,
        "spark.sql.files.ignoreCorruptFiles" -> true)(
        assertMentions(
          refused(withTakeover(Outcome.of(spark.table(table)))).messages,
          file.getPath))
      rewrite(file)(_.take(0))
      assertFails()
      assert(file.delete())
      assertFails()
    }
  }

  test("a stream is native, counts its input rows, and goes on from Iceberg's own checkpoint") {
    val (table, checkpoint, sink) =
      (iceberg("id bigint, s struct<a: array<string>>"), newPath(), newPath())
    def appendAndRun(from: Int) = {
      sql(
        s"insert into $table select id, struct(array(string(id))) from range($from, ${from + 5000})")
      val (query, counters) = StageCounters.during(spark.sparkContext) {
        val query = spark.readStream
          .table(table)
          .where("id % 10 = 0")
          .writeStream
          .option("checkpointLocation", checkpoint)
          .start(sink)
        try query.processAllAvailable()
        finally query.stop()
        query
      }
      assert(query.recentProgress.map(_.numInputRows).sum == 5000)
      counters("rows returned")
    }
    assert(appendAndRun(0) == 0 && withTakeover(appendAndRun(5000)) == 5000)
    sql(s"alter table $table set tblproperties ('write.format.default' = 'avro')")
    assert(withTakeover(appendAndRun(10000)) == 0)
    assertSame(own(spark.read.parquet(sink)), own(spark.table(table).where("id % 10 = 0")))
  }

  if (sparkIsAtLeast("4.1")) test("geometries and geographies") {
    assume(icebergIsAtLeast(12))
    withConf("spark.sql.geospatial.enabled" -> true) {
      val table = iceberg("id bigint, g geometry(4326), h geography(4326)", "format-version" -> 3)
      val point = "x'0101000000000000000000f03f0000000000000040'"
      sql(
        s"insert into $table select 1, st_setsrid(st_geomfromwkb($point), 4326), st_geogfromwkb($point) union all select 2, null, null")
      same(s"select id, st_srid(g), st_asbinary(g), st_srid(h), st_asbinary(h) from $table")
    }
  }

  test("verify reads a table with each reader") {
    val query = spark.table(partitioned())
    val (report, counters) =
      StageCounters.during(spark.sparkContext)(withTakeover(Sluice.verify(query)))
    assert(report.isSame && report.scans == 1 && report.leftToSpark.isEmpty)
    assert(counters("rows returned") == report.sluice.rows)
  }
}
