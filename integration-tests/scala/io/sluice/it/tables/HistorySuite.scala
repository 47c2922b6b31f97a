package io.sluice.it.tables

import scala.collection.JavaConverters._
import scala.util.Try

import org.apache.spark.sql.{DataFrame, Row}
import org.apache.spark.sql.types._

import io.sluice.it.{Answer, RandomData, Refusal}

/** Seeded histories. Sluice is on while they are made, and then reads every version. */
class HistorySuite extends TableSuite {

  /** By id, Spark's vectorized reader can fail where a file lacks a nested field. */
  override protected def own(query: => DataFrame): Answer = viaSpark(_ => query) match {
    case refusal: Refusal if refusal.messages.contains("_fake_name_") =>
      withConf("spark.sql.parquet.enableNestedColumnVectorizedReader" -> false)(super.own(query))
    case outcome => answered(outcome)
  }

  private class Format(
      val name: String,
      val properties: Seq[(String, Any)],
      val fileFormats: Seq[String] = Nil) {
    val isDelta = name.startsWith("Delta")

    def versions(table: String): Seq[Long] = spark
      .sql(if (isDelta) s"describe history $table" else s"select snapshot_id from $table.snapshots")
      .collect()
      .map(_.getLong(0))
      .toSeq

    def compact(table: String): String =
      if (isDelta) s"optimize $table"
      else
        s"call ice.system.rewrite_data_files(table => '$table', options => map('rewrite-all', 'true'))"

    def wider(dataType: DataType): Option[DataType] = Some(dataType).collect {
      case ByteType | ShortType => IntegerType
      case _ if isDelta && !sparkIsAtLeast("4.0") => dataType
      case IntegerType => LongType
      case FloatType => DoubleType
      case DateType if isDelta => TimestampNTZType
      case decimal: DecimalType if decimal.precision < 29 =>
        DecimalType(decimal.precision + 10, decimal.scale + (if (isDelta) 2 else 0))
    }.filter(_ != dataType)
  }

  private def deltaWith(mapping: String, vectors: Boolean) = Seq(
    "delta.columnMapping.mode" -> mapping,
    "delta.enableDeletionVectors" -> vectors,
    "delta.enableTypeWidening" -> true,
    "delta.feature.timestampNtz" -> "supported")

  private def icebergWith(version: Int, mode: String) =
    Seq("delete", "update", "merge").map(change => s"write.$change.mode" -> mode) ++ Seq(
      "format-version" -> version,
      "write.parquet.row-group-size-bytes" -> 4000,
      "write.parquet.page-row-limit" -> 40,
      "read.split.target-size" -> 9000,
      "read.split.open-file-cost" -> 100)

  private val Formats = Seq(
    new Format("Delta, by name, with vectors", deltaWith("name", vectors = true)),
    new Format("Delta, by id, copied on write", deltaWith("id", vectors = false)),
    new Format("Iceberg, with position deletes", icebergWith(2, "merge-on-read")),
    new Format("Iceberg, with vectors", icebergWith(3, "merge-on-read")),
    new Format("Iceberg, copied on write", icebergWith(2, "copy-on-write")),
    new Format("Iceberg, in ORC", icebergWith(2, "merge-on-read"), fileFormats = Seq("orc")),
    new Format(
      "Iceberg, in ORC and Parquet, with vectors",
      icebergWith(3, "merge-on-read"),
      fileFormats = Seq("orc", "parquet")))

  for ((format, seed) <- Formats.zipWithIndex)
    test(s"every version of a random history: ${format.name}") {
      val offset = sys.env.getOrElse("SLUICE_SEED", "0").toLong
      val history = new History(format, new RandomData(seed + offset, format.fileFormats.nonEmpty))
      history.make()
      history.readEveryVersion()
    }

  private final class History(format: Format, random: RandomData) {
    private val fileFormats = Iterator.fill(9)(format.fileFormats).flatten
    private var nextId = 0L
    private var freedNames = List.empty[String]

    private val table = {
      val nested = "s struct<a: int, b: string, w: smallint>, l array<struct<x: float, y: date>>"
      val columns =
        random.struct(2, 3).map(field => s"${field.name} ${storable(field.dataType).catalogString}")
      create(
        if (format.isDelta) "default" else "ice.db",
        s"(id bigint, part string, n int, $nested, ${columns.mkString(", ")}) " +
          s"using ${if (format.isDelta) "delta" else "iceberg"} partitioned by (part) ${clause(format.properties)}")
    }

    def make(): Unit = {
      val alterations = Seq(add _, widen _, rename _, drop _, add _)
      val steps = alterations ++ Seq(append _, delete _, update _, merge _, compact _)
      append()
      random.someOf(steps, keep = 1).foreach(_())
      append()
      delete()
    }

    def readEveryVersion(): Unit = for (version <- format.versions(table)) {
      // A view, so that Delta replays its log once. Even so each of its queries takes seconds to plan.
      spark.sql(s"select * from $table version as of $version").createOrReplaceTempView("past")
      same("select * from past")
      // Older readers give all rows of an ORC file one id.
      val hasLineage = icebergIsAtLeast(if (format.fileFormats.isEmpty) 10 else 12)
      if (format.properties.contains("format-version" -> 3) && hasLineage)
        same(
          s"select id, _row_id, _last_updated_sequence_number from $table version as of $version")
      if (!format.isDelta || version % 3 == 2) readSome(spark.table("past").schema)
    }

    private def readSome(fields: StructType): Unit = {
      val condition = random.oneOf(
        "id >= 150 and n is not null",
        "n < 50 or id < 20",
        "part = 'b' and id < 300",
        s"${random.path(fields)} is not null")
      val query =
        s"select id, ${random.path(fields)} p, ${random.path(fields)} q from past where $condition"
      // Older releases of Iceberg cannot plan a filter on a field that has been renamed since.
      def canPlan = Try(spark.sql(query).queryExecution.executedPlan).isSuccess
      if (format.isDelta || icebergIsAtLeast(12) || canPlan) same(query): Unit
    }

    private def schema = spark.table(table).schema

    /** Neither format has intervals. */
    private def storable(dataType: DataType): DataType = dataType match {
      case struct: StructType =>
        StructType(struct.map(f => StructField(f.name, storable(f.dataType))))
      case ArrayType(element, _) => ArrayType(storable(element))
      case MapType(key, value, _) => MapType(key, storable(value))
      case _: YearMonthIntervalType | _: DayTimeIntervalType => IntegerType
      case leaf => leaf
    }

    /** Each struct that may be altered, with the prefix of its fields' paths. */
    private def structs: Seq[(String, StructType)] = {
      def under(prefix: String, dataType: DataType): Seq[(String, StructType)] = dataType match {
        case struct: StructType =>
          (prefix -> struct) +: struct.flatMap(f => under(s"$prefix${f.name}.", f.dataType))
        case ArrayType(element, _) => under(s"${prefix}element.", element)
        case MapType(_, value, _) => under(s"${prefix}value.", value)
        case _ => Nil
      }
      under("", StructType(schema.drop(3)))
    }

    private def fieldsWithSiblings =
      for ((prefix, struct) <- structs if struct.size > 1; field <- struct) yield (prefix, field)

    private def append(): Unit = {
      if (fileFormats.hasNext)
        sql(
          s"alter table $table set tblproperties ('write.format.default'='${fileFormats.next()}')")
      val rows = random.rows(StructType(schema.drop(2)), 240).map { row =>
        nextId += 1
        Row.fromSeq(Seq[Any](nextId, random.oneOf("a", "b", "b", null)) ++ row.toSeq)
      }
      spark.createDataFrame(rows.asJava, schema).coalesce(1).writeTo(table).append()
    }

    /** A name that was dropped or renamed must not bring its old values back. */
    private def add(): Unit = {
      nextId += 1
      val path = freedNames.headOption.getOrElse(s"${random.oneOf(structs: _*)._1}added$nextId")
      freedNames = freedNames.drop(1)
      sql(s"alter table $table add columns ($path ${storable(random.leafType()).catalogString})")
    }

    private def free(change: String => String): Unit = {
      val (prefix, field) = random.oneOf(fieldsWithSiblings: _*)
      val path = prefix + field.name
      sql(s"alter table $table ${change(path)}")
      freedNames = path :: freedNames.filterNot(_.startsWith(s"$path."))
    }

    private def rename(): Unit = free(path => s"rename column $path to renamed$nextId")

    private def drop(): Unit = free(path => s"drop column $path")

    private def widen(): Unit = {
      val changes =
        for ((prefix, struct) <- structs; field <- struct; wider <- format.wider(field.dataType))
          yield s"alter table $table alter column $prefix${field.name} type ${wider.catalogString}"
      sql(random.someOf(changes, keep = 1).take(if (format.isDelta) 2 else 5): _*)
    }

    private def delete(): Unit = {
      val doomed =
        s"id % 7 = ${random.between(0, 6)} or id between ${nextId - 60} and ${nextId - 30}"
      change(s"delete from $table where $doomed", s"select * from $table where not ($doomed)")
    }

    private def update(): Unit =
      change(s"update $table set n = -1 where id % 5 = 1", withN("if(id % 5 = 1, -1, n)"))

    private def merge(): Unit = change(
      s"merge into $table t using (select id * 11 k from range(100)) on t.id = k when matched then update set n = int(k)",
      withN("if(id % 11 = 0 and id < 1100, int(id), n)"))

    private def compact(): Unit = change(format.compact(table), s"select * from $table")

    private def withN(value: String) =
      s"select ${schema.fieldNames.updated(2, s"$value n").mkString(", ")} from $table"

    /** `outcome` computes from the table as it is what the statement must leave. */
    private def change(statement: String, outcome: String): Unit = withClue(statement) {
      val expected = own(spark.sql(outcome))
      withTakeover(sql(statement))
      assertSame(own(spark.table(table)), expected): Unit
    }
  }
}
