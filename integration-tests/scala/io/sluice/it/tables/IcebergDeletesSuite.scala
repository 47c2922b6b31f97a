package io.sluice.it.tables

import java.nio.ByteBuffer
import java.time.{Instant, LocalDate, ZoneOffset}

import scala.util.Random

import io.sluice.harness.EqualityDeletes

/** Equality deletes, and row lineage. */
class IcebergDeletesSuite extends TableSuite {

  /** Each column with its value for a number below 9, in SQL and as Iceberg's writers take it. */
  private val Keys = Seq[(String, String, Int => Any)](
    ("i int", "#", identity),
    ("l bigint", "#", _.toLong),
    ("s string", "repeat('ab', #)", "ab" * _),
    ("d date", "date_from_unix_date(#)", LocalDate.ofEpochDay(_)),
    ("t timestamp", "timestamp_seconds(#)", Instant.ofEpochSecond(_).atOffset(ZoneOffset.UTC)),
    ("c decimal(25,2)", "# * 0.01", java.math.BigDecimal.valueOf(_, 2)),
    ("b binary", "binary(string(#))", n => ByteBuffer.wrap(n.toString.getBytes("UTF-8"))),
    ("f boolean", "# = 0", _ == 0))

  for (format <- Seq("parquet", "orc"))
    test(s"a random history of equality and position deletes in $format") {
      val random = new Random(sys.env.getOrElse("SLUICE_SEED", "0").toLong + format.length)
      val table = iceberg(
        s"id bigint, ${Keys.map(_._1).mkString(", ")}",
        "write.format.default" -> format,
        "write.delete.mode" -> "merge-on-read",
        "write.parquet.row-group-size-bytes" -> 4000,
        "read.split.target-size" -> 9000)
      // The rows that the specification leaves. Older readers of Iceberg's can miss deletes.
      var left = spark.table(table).limit(0)
      def append() = {
        val values =
          Keys.map(_._2.replace("#", s"nullif(pmod(hash(id, ${random.nextInt()}), 10), 9)"))
        val rows = s"select id, ${values.mkString(", ")} from range(0, 1500, 1, 1)"
        sql(s"insert into $table $rows")
        left = left.union(spark.sql(rows).toDF(left.columns.toSeq: _*).to(left.schema))
      }
      def check(query: String) = {
        left.createOrReplaceTempView("model")
        val answer = ours(spark.sql(query.replace("#", table)))
        assertSame(answer, own(spark.sql(query.replace("#", "model"))))
        if (icebergIsAtLeast(12)) assertSame(answer, own(spark.sql(query.replace("#", table))))
      }
      for (key <- random.shuffle(Keys)) {
        if (left.count() < 1000) append()
        val columns = Keys.filter(other => other == key || random.nextInt(6) == 0)
        val rows =
          Seq.fill(2)(columns.map(column => column -> Some(random.nextInt(10)).filter(_ < 9)))
        val values = rows.map(_.map { case (column, n) => n.map(column._3).orNull })
        val deleteFormat = random.shuffle(Seq("parquet", "orc", "avro")).head
        EqualityDeletes.add(spark, table, columns.map(_._1.take(1)), values, deleteFormat)
        for (row <- rows) {
          val tests = row.map { case ((name, value, _), n) =>
            s"${name.head} <=> (${value.replace("#", n.fold("int(null)")(_.toString))})"
          }
          left = left.where(s"not (${tests.mkString(" and ")})")
        }
        if (key == Keys.last) {
          withTakeover(sql(s"delete from $table where id % 11 = 0"))
          left = left.where("id % 11 != 0")
        }
        left = left.localCheckpoint()
        check("select * from #")
        check("select id from # where id > 700 and s like 'abab%'")
      }
      check("select count(*) from #")
      check("select f, sum(id) from # group by f")
      check("select id from # order by id desc limit 7")
    }

  test("a key that is a partition value, is promoted, was added later or is dropped") {
    val table = create("ice.db", "(id int, p string, n int) using iceberg partitioned by (p)")
    sql(s"insert into $table select id, if(id < 5, 'a', 'b'), id from range(8)")
    EqualityDeletes.add(
      spark,
      table,
      Seq("id", "p"),
      Seq(Seq[Any](1, "a"), Seq[Any](2, "b")),
      partition = Seq("a"))
    sql(
      s"alter table $table alter column id type bigint",
      s"alter table $table add column late int")
    EqualityDeletes.add(
      spark,
      table,
      Seq("id", "late"),
      Seq(Seq[Any](5L, null), Seq[Any](6L, 0)),
      partition = Seq("b"))
    EqualityDeletes.add(spark, table, Seq("n"), Seq(Seq(3)), partition = Seq("a"))
    val left = Seq(0, 2, 4, 6, 7).map(id => s"{$id}")
    expect(s"select n from $table", left: _*)
    // Older releases cannot plan the scan.
    if (icebergIsAtLeast(11)) {
      sql(s"alter table $table drop column n")
      // Iceberg's own reader fails here before Spark 4.1.
      assert(ours(spark.sql(s"select id from $table")).rows == left)
    }
  }

  test("a key inside a struct, where a NULL struct is not one of NULLs") {
    val table = iceberg("id int, s struct<k: int, other: int>")
    sql(
      s"insert into $table values (0, null), (1, struct(null, 0)), (2, struct(2, 0)), (3, struct(3, 0))")
    for (key <- Seq[Any](null, 3)) EqualityDeletes.add(spark, table, Seq("s.k"), Seq(Seq(Seq(key))))
    assert(ours(spark.sql(s"select id from $table")).rows == Seq("{0}", "{2}"))
  }

  test("a key that the specification forbids is left to Iceberg") {
    val table = iceberg("x double")
    sql(s"insert into $table values (0.0), (1.0)")
    EqualityDeletes.add(spark, table, Seq("x"), Seq(Seq(1.0)))
    assert(leftFor("equality deletes by floats", spark.table(table)).rows == Seq("{0.0}"))
  }

  for (mode <- Seq("copy-on-write", "merge-on-read"))
    test(s"row lineage, before and after an upgrade and through changes by $mode") {
      assume(icebergIsAtLeast(10))
      val table = iceberg(
        "id bigint, n int",
        Seq("update", "merge").map(change => s"write.$change.mode" -> mode): _*)
      val lineage = s"select id, _row_id, _last_updated_sequence_number from $table"
      sql(s"insert into $table select id, 0 from range(0, 50, 1, 1)")
      sql(s"alter table $table set tblproperties ('format-version' = '3')")
      assert(same(lineage).rows.forall(_.endsWith("null,null}")))
      sql(s"insert into $table select id, 0 from range(50, 9000, 1, 2)")
      val ids = same(s"select id, _row_id from $table").rows
      withTakeover(
        sql(
          s"update $table set n = 1 where id % 7 = 0",
          s"merge into $table t using (select id from range(10)) r on t.id = r.id when matched then update set n = 2"))
      same(s"select _last_updated_sequence_number from $table where id > 4 and _row_id % 2 = 0")
      withTakeover(sql(
        s"call ice.system.rewrite_data_files(table => '$table', options => map('rewrite-all', 'true'))"))
      same(lineage)
      assert(own(spark.sql(s"select id, _row_id from $table")).rows == ids)
      expect(
        s"select distinct n, _last_updated_sequence_number from $table where id > 49",
        "{0,2}",
        "{1,3}")
    }
}
