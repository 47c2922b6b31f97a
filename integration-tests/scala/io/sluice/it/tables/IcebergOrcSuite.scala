package io.sluice.it.tables

import java.io.File

import org.apache.iceberg.{Files, Schema}
import org.apache.iceberg.data.{GenericRecord, Record}
import org.apache.iceberg.data.orc.GenericOrcWriter
import org.apache.iceberg.orc.ORC
import org.apache.iceberg.variants.{Variant, Variants}
import org.apache.spark.sluice.StageCounters

import io.sluice.harness.TableFormats
import io.sluice.it.OrcFiles

/** What is particular to ORC data files in Iceberg tables. */
class IcebergOrcSuite extends IcebergTables {
  override protected def fileFormat = "orc"

  private val Properties =
    Seq("write.format.default" -> "orc", "write.delete.mode" -> "merge-on-read")

  /** One file of 30,000 rows, of which every tenth is deleted. */
  private def filled(properties: (String, Any)*) = {
    val table =
      iceberg("id bigint, t timestamp, n timestamp_ntz, d date", Properties ++ properties: _*)
    val time = "timestamp_micros(-20000000000000000 + id * 1000000000007)"
    OrcFiles.inZone("Asia/Kolkata")(
      sql(
        s"insert into $table select id, $time, $time, date($time) from range(0, 30000, 1, 1)",
        s"delete from $table where id % 10 = 3"))
    table
  }

  private def counters(query: String) = StageCounters.during(spark.sparkContext)(same(query))._2

  test("positions under deletes, in stripes and splits, and both timestamps in any zone") {
    val table = filled("write.orc.stripe-size-bytes" -> 1000, "read.split.target-size" -> 9000)
    OrcFiles.inZone("America/New_York") {
      assert(counters(s"select *, _pos, _file from $table")("splits read natively") > 1)
      same(s"select id, _pos from $table where n > timestamp_ntz'2280-01-01 00:00:00'")
    }
  }

  test("positions and deletes after strides that are skipped") {
    val query =
      s"select id, _pos from ${filled("orc.row.index.stride" -> 1000)} where id between 25002 and 25004"
    expect(query, "{25002,25002}", "{25004,25004}")
    assert(counters(query)("pages passed over in all columns") > 0)
  }

  // Iceberg neither writes nor reads these from Spark, but its generic writer makes them.
  if (sparkIsAtLeast("4")) test("a variant") {
    val table = iceberg("v variant", Properties :+ ("format-version" -> 3): _*)
    val file = new File(s"${newPath()}.orc")
    OrcVariants.write(file, load(table).schema)
    addFile(table, file, 3)
    assert(
      ours(spark.sql(s"select string(v) from $table")).rows == Seq("{'7'}", "{'text'}", "{null}"))
  }

  test("Hive's old files, which Iceberg binds by position, are left to it") {
    val table = iceberg("id int, name string", Properties: _*)
    importFile(table, "select 1 _col0, 'a' _col1")
    assert(leftFor("_col0", spark.table(table)).rows == Seq("{1,'a'}"))
  }

  test("a catalog that sets ORC's calendar is left to Iceberg") {
    val key = "orc.proleptic.gregorian"
    val settings =
      TableFormats.icebergCatalog(
        "calendar",
        newPath()) + (s"spark.sql.catalog.calendar.hadoop.$key" -> "true")
    withConf(settings.toSeq: _*) {
      val table = create("calendar.db", s"(d date) using iceberg ${clause(Properties)}")
      sql(s"insert into $table values (date'1000-01-01')")
      leftFor(s"$key is set", spark.table(table))
    }
  }
}

/** Apart from the suite, which must load on releases that lack these classes. */
private object OrcVariants {
  def write(file: File, schema: Schema): Unit = {
    val writer = ORC
      .write(Files.localOutput(file))
      .schema(schema)
      .createWriterFunc(GenericOrcWriter.buildWriter(_, _))
      .build[Record]()
    for (value <- Seq(Variants.of(7), null, Variants.of("text"))) {
      val variant = Option(value).map(Variant.of(Variants.emptyMetadata, _)).orNull
      writer.add(GenericRecord.create(schema).copy("v", variant))
    }
    writer.close()
  }
}
