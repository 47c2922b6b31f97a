package io.sluice.it.general

import java.sql.Timestamp
import java.util.TimeZone

import io.sluice.it.{OrcFiles, SluiceSuite}

/** What ORC's statistics, row indexes, dictionaries and blooms skip, and where they must not. */
class OrcSkippingSuite extends SluiceSuite {
  override protected def fileFormat = "orc"

  private val Layout = Map("orc.stripe.row.count" -> "10000", "orc.row.index.stride" -> "1000")

  private val Rows =
    """select id, double(id) f, cast(id / 4 as decimal(12, 2)) d, date_from_unix_date(int(id)) day,
      |  timestamp_seconds(1600000000 + id * 600) t, lpad(string(id), 6, '0') s, id >= 39500 late,
      |  if(id % 7 = 0, null, named_struct('n', int(id), 'l', sequence(id, id + id % 3))) nested,
      |  xxhash64(id) hashed, sha1(string(id)) digest, if(id % 2 = 0, 'a', if(id = 77, 'b', 'c')) k
      |from range(40000)""".stripMargin

  private lazy val sorted = OrcFiles.inZone("America/Los_Angeles")(
    write(Rows, options = Layout + ("orc.bloom.filter.columns" -> "hashed,digest")))

  test("stripes and then strides are skipped by the bounds of each type") {
    for (condition <- Seq(
        "id = 25500",
        "f between 25500 and 25501",
        "d = 6375.25",
        "day = date_from_unix_date(25500)",
        "t between timestamp_seconds(1615290000) and timestamp_seconds(1615310000)",
        "s like '0255%'",
        "late",
        "nested.n = 25500"); route <- Seq("auto", "hadoop"))
      withClue(s"$condition: ") {
        val answer =
          withConf("spark.sluice.storage.route" -> route)(check(_.load(sorted).where(condition)))
        assert(answer.rows.nonEmpty && answer.metric("rows decoded") <= 2000)
        assert(answer.metric("row groups skipped by statistics") == 3)
        assert(answer.metric("pages passed over in all columns") > 0)
      }
  }

  test("a column that ends in NULLs is still jumped in") {
    val path = write(
      """select id, if(id < 9000, id / 7, null) f, if(id < 9000, cast(id / 7 as decimal(20, 3)), null) d,
        |  if(id < 9000, sha1(string(id)), null) s
        |from range(0, 10000, 1, 1)""".stripMargin,
      options = Layout + ("orc.compress.size" -> "4096"))
    // Five strides in each of four columns.
    assert(check(_.load(path).where("id = 5500")).metric("pages passed over in all columns") == 20)
  }

  test("the first and the last timestamp are found from any zone") {
    val path = OrcFiles.inZone("Pacific/Auckland")(
      write("select timestamp_micros(1600000000000999 + id * 1000000) t from range(5)"))
    for (zone <- Seq("UTC", "Pacific/Auckland", "America/Los_Angeles")) OrcFiles.inZone(zone) {
      for (micros <- answered(
          viaSpark(_.load(path).selectExpr("explode(array(min(t), max(t)))"))).rows)
        assert(
          check(_.load(path).where(s"t = timestamp_micros(${micros.init.tail})")).rows.size == 1)
    }
  }

  test("a writer's zone that this JDK lacks hides no row, and adds none") {
    // Its offset was a day behind that of 2015, from which ORC counts.
    val zone = TimeZone.getTimeZone("Pacific/Apia")
    zone.setID("Pacific/Unheard_Of")
    val path = OrcFiles.inZoneOf(zone)(
      OrcFiles.write(newPath(), "t:timestamp", Seq(Seq(Timestamp.valueOf("2005-07-01 12:00:00")))))
    OrcFiles.inZone("UTC") {
      val stored = s"timestamp_micros(${check(_.load(path)).rows.head.init.tail})"
      assert(check(_.load(path).where(s"t = $stored")).rows.size == 1)
      assert(check(_.load(path).where(s"t < $stored")).rows.isEmpty)
    }
  }

  test("blooms skip strides, and dictionaries stripes") {
    val wanted = "5L, 12345L, 39999L".split(", ")
    for (condition <- Seq(
        wanted.map(id => s"xxhash64($id)").mkString("hashed in (", ", ", ")"),
        wanted.map(id => s"sha1(string($id))").mkString("digest in (", ", ", ")"))) {
      val answer = check(_.load(sorted).where(condition))
      assert(answer.rows.size == 3 && answer.metric("rows decoded") < 20000, condition)
    }
    assert(check(_.load(sorted).where("k = 'b'")).metric("row groups skipped by dictionary") == 3)
  }

  test(
    "counts and bounds come from the statistics under aggregatePushdown, unless the writer kept none") {
    val query = (path: String) =>
      check(_.load(path).selectExpr("count(*)", "count(nested.n)", "min(id)", "max(d)", "max(s)"))
    assert(query(sorted).metric("row groups answered by footer") == 0)
    val bare = write(Rows, options = Layout + ("orc.row.index.stride" -> "0"))
    withConf("spark.sql.orc.aggregatePushdown" -> true) {
      assert(query(sorted).metric("row groups answered by footer") == 4)
      query(bare)
    }
    assert(check(_.load(bare).where("id = 25500")).rows.size == 1)
  }

  test("a NaN, or a string that is not UTF-8, hides no row") {
    val path = write(
      """select * from values (double('NaN'), string(x'f4ff')), (1d, string(x'80')), (5d, 'a'),
      |  (-0.0d, string(x'f09f9880')) t(f, s)""".stripMargin)
    for (condition <- Seq("f = 1", "f > 9", "f = 0", "s = string(x'f4ff')", "s = string(x'80')"))
      assert(check(_.load(path).where(condition)).rows.size == 1, condition)
    check(_.load(path).selectExpr("min(s)", "max(s)"))
  }
}
