package io.sluice.it.matrix

import java.util.TimeZone

import scala.collection.JavaConverters._

import io.sluice.it.{ParquetFiles, SluiceSuite}
import io.sluice.it.ParquetFiles.int96

class CalendarSuite extends SluiceSuite {
  private val Moments = Seq(
    "0001-01-01 00:00:00",
    "1000-02-28 23:59:59.999999",
    "1582-10-04 12:00:00",
    "1582-10-15 00:00:00",
    "1883-11-18 12:02:00",
    "1899-12-31 15:59:59.999",
    "1899-12-31 16:00:00",
    "1900-01-01 00:00:00",
    "2024-03-10 03:30:00",
    "9999-12-31 23:59:59")

  private def inZone[T](zone: String)(body: => T): T = {
    val before = TimeZone.getDefault
    TimeZone.setDefault(TimeZone.getTimeZone(zone))
    try withConf("spark.sql.session.timeZone" -> zone)(body)
    finally TimeZone.setDefault(before)
  }

  for (mode <- Seq("LEGACY", "CORRECTED");
    stored <- Seq("INT96", "TIMESTAMP_MICROS", "TIMESTAMP_MILLIS")) {
    test(s"ancient values written as $stored in $mode mode, in one zone and read in another") {
      val rows =
        s"""select date(t) d, timestamp(t) ts, to_timestamp_ntz(t) ntz, array(named_struct('d', date(t), 'ts', timestamp(t))) a
                    |from (select explode(array(${Moments
            .map(m => s"'$m'")
            .mkString(", ")}, null)) t), range(20)""".stripMargin
      val path = newPath()
      for (dictionary <- Seq("true", "false")) inZone("America/Los_Angeles") {
        withConf(
          "spark.sql.parquet.datetimeRebaseModeInWrite" -> mode,
          "spark.sql.parquet.int96RebaseModeInWrite" -> mode,
          "spark.sql.parquet.outputTimestampType" -> stored) {
          write(rows, path, Map("parquet.enable.dictionary" -> dictionary))
        }
      }
      inZone("Asia/Kolkata") {
        // Day -719162 is 0001-01-01. The footer decides, whatever the option says.
        assert(
          check(_.option("datetimeRebaseMode", "EXCEPTION").load(path)).rows
            .exists(_.startsWith("{-719162,")))
        if (sparkIsAtLeast("4.0")) check(_.schema("d timestamp_ntz, ts timestamp_ntz").load(path))
      }
    }
  }

  private val Fields =
    "optional int32 d (DATE); optional int64 us (TIMESTAMP(MICROS,true)); optional int64 ms (TIMESTAMP(MILLIS,true)); optional int96 i;"
  private val Columns = Seq("d", "us", "ms", "i")
  private val LastAncient =
    Seq[Any](-141428, -2208988800000001L, -2208988800001L, int96(2415020, 86399999999000L))
  private val FirstModern =
    Seq[Any](-141427, -2208988800000000L, -2208988800000L, int96(2415021, 0))
  private val Medieval =
    Seq[Any](-400000, -30000000000000000L, -30000000000000L, int96(2000000, 5000))

  private def foreign(rows: Seq[Seq[Any]], footer: (String, String)*) = ParquetFiles.write(
    newPath(),
    Fields,
    rows :+ Seq(null, null, null, null),
    _.withExtraMetaData(footer.toMap.asJava))

  private def inMode(mode: String, path: String): Query =
    _.option("datetimeRebaseMode", mode).option("int96RebaseMode", mode).load(path)

  test("another writer's file follows the option or the setting, in the JVM's zone") {
    val path = foreign(Seq(Medieval, LastAncient, FirstModern))
    inZone("Europe/Amsterdam") {
      val answers = for (mode <- Seq("LEGACY", "CORRECTED")) yield {
        val settings =
          Seq("datetime", "int96").map(kind => s"spark.sql.parquet.${kind}RebaseModeInRead" -> mode)
        assertSame(check(inMode(mode, path)), withConf(settings: _*)(check(_.load(path))))
      }
      assert(answers(0) != answers(1))
    }
  }

  test("EXCEPTION refuses the last ancient value and reads the first modern one") {
    val (ancient, modern) = (foreign(Seq(FirstModern, LastAncient)), foreign(Seq(FirstModern)))
    for (column <- Columns) {
      val refusal = checkRefusal(inMode("EXCEPTION", ancient)(_).select(column))
      assertMentions(
        refusal.messages,
        "READ_ANCIENT_DATETIME",
        if (column == "i") "int96RebaseMode" else "datetimeRebaseMode")
    }
    check(inMode("EXCEPTION", modern))
  }

  for (version <- Seq("2.4.8", "3.0.3", "3.1.0"))
    test(s"a file from Spark $version, which names no zone") {
      val path = foreign(Seq(Medieval, LastAncient), "org.apache.spark.version" -> version)
      inZone("America/Sao_Paulo")(check(inMode("EXCEPTION", path)))
    }

  test("INT96 far outside the range of nanoseconds") {
    val path = withConf("spark.sql.parquet.int96RebaseModeInWrite" -> "CORRECTED")(write(
      "select timestamp_micros(m) ts from values (9223372036854775807L), (-9223372036854775808L), (9089380393200000000L) v(m)"))
    assert(check(_.load(path)).rows.contains("{9089380393200000000}"))
  }

  test("int96TimestampConversion shifts only the files of other writers") {
    val rows = Seq(Medieval, Seq[Any](0, 0L, 0L, int96(2460380, 9000000000000L)))
    val (javas, impalas) = (foreign(rows), foreign(rows))
    ParquetFiles.editFooter(dataFiles(impalas).head)(_.setCreated_by("impala version 3.4.0"): Unit)
    for (mode <- Seq("LEGACY", "CORRECTED"))
      withConf("spark.sql.parquet.int96TimestampConversion" -> true) {
        inZone("America/Los_Angeles")(
          assert(check(inMode(mode, javas)) != check(inMode(mode, impalas))))
        inZone("UTC")(check(inMode(mode, impalas)))
      }
  }

  test("milliseconds that overflow are an error with the column and a remedy") {
    val path = foreign(Seq(Seq[Any](0, 0L, Long.MaxValue / 1000 + 1, null)))
    assertMentions(checkRefusal(_.load(path)).messages, "long overflow", "column ms", "bigint")
    check(_.load(path).drop("ms"))
  }
}
