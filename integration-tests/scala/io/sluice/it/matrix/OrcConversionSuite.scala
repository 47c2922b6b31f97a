package io.sluice.it.matrix

import java.sql.Timestamp

import scala.util.Random

import org.apache.orc.CompressionKind

import io.sluice.it.{OrcFiles, SluiceSuite}

/** What the ORC library of each Spark makes of types, zones and calendars. */
class OrcConversionSuite extends SluiceSuite {
  override protected def fileFormat = "orc"

  private val Numbers =
    Seq("bool", "byte", "short", "int", "long", "float", "double", "small", "wide")

  /** Each value is cast to each stored type that can hold it. */
  private def file(numbers: String*) = {
    val times = Seq(
      "2024-03-10 02:30:00.123456",
      "1969-12-31 23:59:59.0005",
      "1969-12-30 23:59:59.5",
      "1000-03-01 12:00:00",
      "1582-10-15 00:00:00",
      "2001-02-03",
      "2001-02-30",
      "2001-2-3 4:05")
    val rows = (numbers ++ times).map(text => s"('$text')").mkString(", ")
    def exact(name: String) = s"try_cast(try_cast(text as decimal(38, 0)) as $name) $name"
    write(s"""select text, try_cast(text as boolean) bool, ${Numbers
        .slice(1, 5)
        .map(exact)
        .mkString(", ")},
      |  try_cast(text as float) float, try_cast(text as double) double, binary(text) bytes,
      |  try_cast(text as decimal(9, 2)) small, try_cast(text as decimal(38, 12)) wide,
      |  if(text like '%-%-%', try_cast(text as date), null) day,
      |  if(text like '%-%-%', try_cast(text as timestamp), null) time
      |from values $rows, (null) t(text)""".stripMargin)
  }

  private val Mild =
    "0|1|-1|+7|007|127|-129|40000|0.5|-0.5|-0.0004|2.345|-99.995|1e3|1.|.5|+.5E+1|1e|.|-|1-2| 2|1d|0x1p3|١٢|x||NaN|1700000000.25"
      .split('|')
      .toSeq
  private val Extreme = Mild ++ Seq(
    "2147483648",
    "9223372036854775807",
    "-9223372036854775808",
    "9223372036854775808",
    "12345678901234567890123.456789012345",
    "1.0E-7",
    "2e23",
    "1e300",
    "-Infinity")

  private def checkAll(path: String, requested: String, columns: Seq[String]) =
    withClue(requested) {
      val schema = columns.map(name => s"`$name` $requested").mkString(", ")
      check(_.schema(schema).load(path))
    }

  test("every conversion that Spark makes") {
    val (mild, extreme) = (file(Mild: _*), file(Extreme: _*))
    val numeric = Numbers ++ Seq("text", "time")
    val targets = Seq("boolean", "tinyint", "smallint", "int", "bigint", "float", "double") ++
      Seq(
        "decimal(5,1)",
        "decimal(18,4)",
        "decimal(38,15)",
        "interval year",
        "interval day to second")
    OrcFiles.inZone("America/Los_Angeles") {
      targets.foreach(checkAll(extreme, _, numeric))
      checkAll(extreme, "string", numeric ++ Seq("day", "bytes"))
      checkAll(mild, "date", Seq("text", "day", "time"))
      checkAll(mild, "timestamp", numeric :+ "day")
      checkAll(mild, "timestamp_ntz", Numbers)
      checkAll(mild, "binary", Seq("text", "bytes"))
    }
  }

  test("random times, and their texts and seconds, convert as in Spark in any zone") {
    val random = new Random(11)
    def digits(most: Int) = f"${random.nextInt(most)}%02d"
    def fraction = "." + Seq.fill(random.nextInt(11))(random.nextInt(10)).mkString
    val years = Seq("1582", "1599", "1600", "1883", "1900", "1969", "1970", "2024", "2100", "9999")
    val days =
      Seq.fill(1500)(s"${years(random.nextInt(years.size))}-${digits(14)}-${digits(33)}") ++
        Seq.fill(200)(Seq("2021-03-14", "2021-11-07", "9999-12-31", "1600-01-01")).flatten
    val rows = days.map { day =>
      val time = s"$day ${digits(25)}:${digits(61)}:${digits(61)}"
      (day, if (random.nextBoolean()) time else time + fraction, s"${random.nextInt()}$fraction")
    }
    spark.createDataFrame(rows).toDF("day", "time", "seconds").createOrReplaceTempView("texts")
    for (zone <- Seq("America/Los_Angeles", "Europe/Amsterdam", "GMT+05:45"))
      OrcFiles.inZone(zone)(withClue(zone) {
        val path =
          write("""select *, try_cast(day as date) d, try_cast(time as timestamp) t, double(seconds) f,
          |  cast(seconds as decimal(21, 10)) wide, cast(seconds as decimal(14, 3)) small from texts""".stripMargin)
        checkAll(path, "timestamp", Seq("day", "time", "f", "wide", "small"))
        checkAll(path, "date", Seq("day", "time"))
        checkAll(path, "string", Seq("d", "t", "f", "wide", "small"))
        checkAll(path, "double", Seq("seconds", "day"))
      })
  }

  test("doubles print as this JDK prints them, with an exponent and without") {
    val random = new Random(12)
    val powers =
      (-1074 to 80).map(math.pow(2, _)) ++ (-323 to 24).map(power => s"1e$power".toDouble)
    val anywhere = for (power <- -30 to 80; _ <- 1 to 300) yield {
      val value = Math.scalb(1 + random.nextDouble(), power)
      // With fewer bits, a value can lie midway between two texts.
      Seq(value, -value.toFloat.toDouble, math.rint(value * 1000) / 1000)
    }
    val tiny = (-1030 to -30).map(power => Seq.fill(5)(Math.scalb(1 + random.nextDouble(), power)))
    val edges = powers.map(value => Seq(Math.nextDown(value), value, Math.nextUp(value)))
    val values = (anywhere ++ tiny ++ edges).flatten ++ Seq(0.0, -0.0, Double.MinPositiveValue)
    spark.createDataFrame(values.map(Tuple1(_))).toDF("d").createOrReplaceTempView("doubles")
    val path = write("select d, float(d) f from doubles")
    for (requested <- Seq("string", "decimal(38,20)")) checkAll(path, requested, Seq("d", "f"))
  }

  test("a filter sees the NULLs that a conversion makes, whatever the statistics say") {
    val path = write("select id * 100 n, string(id) || if(id = 1, 'x', '') s from range(3)")
    for (condition <- Seq("n is null", "n is not null", "s is null", "s = 2"))
      assert(check(_.schema("n tinyint, s int").load(path).where(condition)).rows.nonEmpty)
    check(_.schema("n tinyint").load(path).selectExpr("count(n)", "max(n)"))
  }

  test("what Spark refuses") {
    val path = write(
      "select timestamp'2020-01-01' t, timestamp_ntz'2020-01-01' n, 1 i, date'2020-01-01' d, array(1) a")
    val schemas = Seq("t timestamp_ntz", "t timestamp, n timestamp", "i date", "i binary", "d int")
    for (schema <- schemas ++ Seq("a int", "i array<int>", "i struct<x: int>"))
      withClue(schema)(checkRefusal(_.schema(schema).load(path)))
    assert(
      answered(
        viaSluice(_.option("ignoreCorruptFiles", true).schema("a int").load(path))).rows.isEmpty)
    val nested = write("select array(timestamp'2020-01-01') a")
    val query: Query = _.schema("a array<timestamp_ntz>").load(nested)
    assert(viaSluice(query) == viaSpark(query))
  }

  private val Times = Seq(
    "0001-01-01 00:00:00",
    "1200-02-29 23:00:00.25",
    "1582-10-04 23:59:59.999999",
    "1883-11-18 12:00:00",
    "1969-12-31 23:59:58.5",
    "1969-12-31 23:59:59.000001",
    "1969-12-31 23:59:59.5",
    "1970-01-01 00:00:00.5",
    "2021-03-14 02:30:00",
    "2021-11-07 01:30:00.123456789",
    "9999-12-31 23:59:59.999999")

  private def timeFile(isProleptic: Boolean) = OrcFiles.write(
    newPath(),
    "t:timestamp,d:date",
    Times.map(Timestamp.valueOf).map(time => Seq[Any](time, time.getTime / 86400000)),
    _.setProlepticGregorian(isProleptic))

  test("timestamps keep their wall clock between zones, in either calendar") {
    for ((writer, reader) <- Seq(
        "UTC" -> "UTC",
        "America/Los_Angeles" -> "America/Los_Angeles",
        "GMT+08:00" -> "America/Los_Angeles",
        "Europe/Amsterdam" -> "Asia/Kolkata");
      isProleptic <- Seq(false, true)) withClue(s"$writer, $reader, $isProleptic: ") {
      val path = OrcFiles.inZone(writer)(timeFile(isProleptic))
      OrcFiles.inZone(reader) {
        check(_.load(path))
        check(_.schema("t string, d timestamp").load(path))
      }
    }
  }

  test("a footer that names no calendar has the one of the setting") {
    val path =
      OrcFiles.write(newPath(), "d:date", Seq(Seq(-354285)), _.compress(CompressionKind.NONE))
    // The calendar's field gets a number that means nothing.
    rewrite(dataFiles(path).head)(bytes =>
      bytes.updated(bytes.toSeq.lastIndexOfSlice(Seq[Byte](11 << 3, 1)), (15 << 3).toByte))
    val answers = Seq(false, true).map(isProleptic =>
      check(_.option("orc.proleptic.gregorian.default", isProleptic).load(path)).rows)
    assert(answers == Seq(Seq("{-354290}"), Seq("{-354285}")))
  }

  test("the last second of 1969 reads as the first of 1970, as in Spark") {
    OrcFiles.inZone("UTC") {
      val path = write("select timestamp_micros(-500000) t")
      assert(check(_.load(path).where("t > timestamp_micros(0)")).rows == Seq("{500000}"))
    }
  }
}
