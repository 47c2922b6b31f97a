package io.sluice.it.tables

import java.io.File
import java.net.URI

import org.apache.commons.io.FileUtils
import org.apache.spark.sluice.StageCounters

import io.sluice.it.Outcome
import io.sluice.spark.Sluice

class DeltaSuite extends TableSuite {
  private val Vectors = "delta.enableDeletionVectors" -> true

  private def location(table: String) =
    new URI(spark.sql(s"describe detail $table").head().getAs[String]("location")).getPath

  private def withDeletes(properties: (String, Any)*) = {
    val table = delta("id bigint, s string", Vectors +: properties: _*)
    withConf("parquet.block.size" -> 20000)(
      sql(s"insert into $table select id, string(id % 100) from range(0, 30000, 1, 2)"))
    withTakeover(sql(s"delete from $table where id % 3 = 0 or id between 5000 and 14000"))
    table
  }

  test("one table with files in all six codecs, whatever its property says") {
    val table = delta("id bigint, codec string")
    for (codec <- Seq("uncompressed", "snappy", "gzip", "lz4", "lz4_raw", "zstd"))
      withConf("spark.sql.parquet.compression.codec" -> codec)(
        sql(s"insert into $table select id, '$codec' from range(0, 1000, 1, 1)"))
    val codecs = dataFiles(location(table)).map(columnChunks(_).head.getCodec.name)
    assert(codecs.sorted == Seq("GZIP", "LZ4", "LZ4_RAW", "SNAPPY", "UNCOMPRESSED", "ZSTD"))
    withConf("spark.databricks.delta.allowArbitraryProperties.enabled" -> true)(
      sql(s"alter table $table set tblproperties ('delta.parquet.compression.codec'='gzip')"))
    assert(same(s"select * from $table").rows.size == 6000)
  }

  test("deleted rows are dropped in the scan, with its filter, in any split") {
    val table = withDeletes()
    val left = (0L until 30000).filterNot(id => id % 3 == 0 || (id >= 5000 && id <= 14000))
    for (bytes <- Seq("30k", "128m"); byMetadata <- Seq(true, false))
      withConf(
        "spark.sql.files.maxPartitionBytes" -> bytes,
        "spark.databricks.delta.deletionVectors.useMetadataRowIndex" -> byMetadata) {
        expect(s"select count(s), sum(id) from $table", s"{${left.size},${left.sum}}")
        assert(!same(s"select id from $table where s = '7' and id > 100").hasFilter)
      }
    same(
      s"select id, _metadata.row_index, _metadata.file_name, input_file_name() from $table where id % 50 = 1")
    assert(ours(spark.sql(s"select id from $table limit 5")).rows.size == 5)
  }

  test("a lost deletion vector fails the query, and brings no row back") {
    val table = withDeletes()
    new File(location(table))
      .listFiles()
      .filter(_.getName.contains("deletion_vector"))
      .foreach(_.delete())
    assertMentions(
      refused(withTakeover(Outcome.of(spark.table(table)))).messages,
      "deletion_vector")
  }

  test("the change feed, from vectors and from change files") {
    val table =
      withDeletes("delta.enableChangeDataFeed" -> true, "delta.columnMapping.mode" -> "name")
    withTakeover(
      sql(s"delete from $table where id % 10 = 1", s"update $table set s = 'new' where id < 10"))
    same(s"select * from table_changes('$table', 1)")
    expect(
      s"select s, _change_type from table_changes('$table', 2) where id in (1, 2, 3)",
      "{'3','delete'}",
      "{'1','delete'}",
      "{'2','update_preimage'}",
      "{'new','update_postimage'}")
  }

  test("row tracking keeps its ids through an update") {
    val table = withDeletes("delta.enableRowTracking" -> true)
    val ids = s"select id, _metadata.row_id from $table"
    val before = same(ids)
    withTakeover(sql(s"update $table set s = 'new' where id < 100"))
    assertSame(same(ids), before)
    same(s"select id, _metadata.row_commit_version from $table")
  }

  test("columns that have swapped names are filtered and joined by what they are now") {
    val table =
      delta("a int, b int, `c d` struct<x: int, y: int>", "delta.columnMapping.mode" -> "name")
    sql(s"insert into $table values (1, 2, (3, 4)), (2, 1, (4, 3))")
    for ((from, to) <- Seq("a" -> "z", "b" -> "a", "z" -> "b", "`c d`.x" -> "z", "`c d`.y" -> "x"))
      sql(s"alter table $table rename column $from to $to")
    expect(s"select b, `c d`.z from $table where a = 2 and `c d`.x = 4", "{1,3}")
    expect(s"select a, b from $table version as of 1 where a = 2", "{2,1}")
    expect(
      s"select l.a, r.a from $table l join (select * from $table version as of 1) r on l.b = r.b",
      "{1,1}",
      "{2,2}")
  }

  test("added and widened columns in a table without column mapping") {
    val table = delta("n smallint, s struct<a: tinyint>", "delta.enableTypeWidening" -> true)
    sql(
      s"insert into $table values (1, struct(2))",
      s"alter table $table alter column n type int",
      s"alter table $table alter column s.a type int",
      s"alter table $table add columns (s.b string)",
      s"insert into $table values (70000, struct(70000, 'b'))")
    expect(s"select * from $table where s.a > 1", "{1,{2,null}}", "{70000,{70000,'b'}}")
  }

  test("a table on another file system") {
    val path = s"elsewhere://${newPath()}"
    sql(
      s"create table delta.`$path` using delta ${clause(Seq(Vectors))} as select id from range(0, 900, 1, 6)")
    sql(s"delete from delta.`$path` where id % 2 = 0")
    assert(same(s"select * from delta.`$path`").rows.size == 450)
  }

  test("an unknown table feature is left to Delta, with the reason") {
    val table = withDeletes()
    sql(s"alter table $table set tblproperties ('delta.feature.testReaderWriter'='supported')")
    val answer = leftFor("table feature testReaderWriter is unknown", spark.table(table))
    assertMentions(readers(answer).head, "not Sluice", "testReaderWriter")
  }

  test("verify reads a table with each reader") {
    val table = withDeletes()
    val (report, counters) =
      StageCounters.during(spark.sparkContext)(withTakeover(Sluice.verify(spark.table(table))))
    assert(report.isSame && report.scans == 1 && report.leftToSpark.isEmpty)
    assert(counters("Sluice: rows returned") == report.sluice.rows)
  }

  test("verify switches readers on a change feed, whatever the session says") {
    val table = delta("id long", "delta.enableChangeDataFeed" -> true)
    sql(s"insert into $table select id from range(100)", s"update $table set id = -id where id < 9")
    for (enabled <- Seq(true, false)) withConf("spark.sluice.enabled" -> enabled) {
      def changes = spark.sql(s"select * from table_changes('$table', 0)")
      def splits(run: => Any) =
        StageCounters.during(spark.sparkContext)(run)._2("Sluice: splits read natively")
      val ofOneRun = splits(withTakeover(changes.collect()))
      assert(ofOneRun > 0 && splits(assert(Sluice.verify(changes).isProved)) == ofOneRun)
    }
    val cached = spark.sql(s"select * from table_changes('$table', 0)").cache()
    try
      assertMentions(
        Sluice.verify(cached.crossJoin(spark.table(table))).toString,
        "change feed: it came from a cache")
    finally cached.unpersist(): Unit
  }

  test("a DELETE by deletion vectors is not misled by false bounds") {
    val path = newPath()
    FileUtils.copyFileToDirectory(
      new File(falseFile("pyarrow10-chunked-dictionary.parquet")),
      new File(path))
    sql(
      s"convert to delta parquet.`$path` no statistics",
      s"alter table delta.`$path` set tblproperties ('delta.enableDeletionVectors' = true)")
    natively(withTakeover(sql(s"delete from delta.`$path` where c = 'DE'")))
    assert(same(s"select * from delta.`$path`").rows.size == 6)
  }
}
