package io.sluice.it.general

import scala.collection.JavaConverters._

import org.apache.spark.sql.{Column, DataFrame, Row}
import org.apache.spark.sql.functions._
import org.apache.spark.sql.types._

import io.sluice.it.{Answer, Outcome, RandomData, SluiceSuite}

/** Random filters and aggregates over files that are sorted or not, and whose schemas drifted. */
class RandomQuerySuite extends SluiceSuite {
  private val Seeds = if (isOrc) 8 else 12
  private var (skipped, aggregated) = (0L, 0)

  private final class Table(random: RandomData) {
    private val leaves = (1 to 6).map(n => StructField(s"c$n", random.leafType()))
    private val stored = StructType(leaves.take(4))
      .add("s", StructType(leaves.drop(4)))
      .add("a", ArrayType(IntegerType))
    private val rows = Seq.fill(random.between(2, 3))(random.rows(stored, if (isOrc) 3300 else 400))
    val path: String = newPath()
    val schema: StructType = widened(stored).asInstanceOf[StructType]
    private val columns = Seq("c1", "c2", "c3", "c4", "s.c5", "s.c6")

    for ((fileRows, index) <- rows.zipWithIndex) {
      val options = random.writerOptions() ++ Map(
        "parquet.bloom.filter.enabled" -> random.chance(0.5).toString,
        "orc.bloom.filter.columns" -> "*",
        "parquet.bloom.filter.max.bytes" -> "1024")
      val dropped = Some(random.oneOf("c1", "c2", "s")).filter(_ => random.chance(0.3)).toSeq
      withConf(
        "spark.sql.parquet.outputTimestampType" -> random.oneOf(
          "INT96",
          "TIMESTAMP_MICROS",
          "TIMESTAMP_MILLIS"),
        "spark.sql.parquet.writeLegacyFormat" -> random.chance(0.3),
        "spark.sql.parquet.datetimeRebaseModeInWrite" -> random.oneOf("LEGACY", "CORRECTED")) {
        spark
          .createDataFrame(fileRows.asJava, stored)
          .coalesce(1)
          .sortWithinPartitions(random.oneOf(columns: _*))
          .drop(dropped: _*)
          .write
          .options(options)
          .format(fileFormat)
          .save(s"$path/p=$index")
      }
    }

    private def widened(dataType: DataType): DataType = dataType match {
      case struct: StructType =>
        StructType(struct.map(field => field.copy(dataType = widened(field.dataType))))
      case same if !(isOrc || sparkIsAtLeast("4.0")) || random.chance(0.5) => same
      case ByteType | ShortType | IntegerType =>
        random.oneOf(LongType, DoubleType, DecimalType(14, 3))
      case LongType => DecimalType(22, 1)
      case FloatType => DoubleType
      case DateType if isOrc =>
        if (random.orcTimestamps == TimestampType) TimestampType else DateType
      case DateType => TimestampNTZType
      case narrow: DecimalType if narrow.precision < 30 =>
        DecimalType(narrow.precision + 5, narrow.scale + 2)
      case same => same
    }

    private def typeOf(column: String, in: StructType) = column
      .split('.')
      .foldLeft[DataType](in)((struct, name) => struct.asInstanceOf[StructType](name).dataType)

    /** Mostly a value that is in the data. */
    private def value(column: String): Any = {
      val row = random.oneOf(random.oneOf(rows: _*): _*)
      val position = columns.indexOf(column)
      val known =
        if (position < 4) row.get(position)
        else Option(row.getAs[Row](4)).map(_.get(position - 4)).orNull
      if (random.chance(0.8)) known else random.value(typeOf(column, stored))
    }

    private def constant(column: String) =
      lit(value(column)).cast(typeOf(column, stored)).cast(typeOf(column, schema))

    def condition(depth: Int): Column = {
      val name = random.oneOf(columns: _*)
      val column = col(name)
      random.between(if (depth == 0) 3 else -2, 13) match {
        case -2 | -1 | 0 => condition(depth - 1) && condition(depth - 1)
        case 1 => condition(depth - 1) || condition(depth - 1)
        case 2 => !condition(depth - 1)
        case 3 => random.oneOf(column, column, col("s"), col("a")).isNull
        case 4 => random.oneOf(column, col("s"), col("a")).isNotNull
        case 5 => column.isin(Seq.fill(random.oneOf(2, 30))(constant(name)): _*)
        case 6 => column <=> constant(name)
        case 7 => column < constant(name)
        case 8 => constant(name) <= column
        case 9 => column.between(constant(name), constant(name))
        case 10 | 11 if typeOf(name, schema) == StringType =>
          val part = random.oneOf("a", "ab", "é", "Z ", "")
          random.oneOf(column.startsWith(part), column.endsWith(part), column.contains(part))
        case _ => column === constant(name)
      }
    }

    def result(): DataFrame => DataFrame = {
      def function() = {
        val name = random.oneOf(columns: _*)
        val sums = typeOf(name, schema) match {
          case ByteType | ShortType | IntegerType | _: DecimalType =>
            Seq(sum(name), sum(name), avg(name))
          case LongType => Seq(sum(name))
          case _ => Nil
        }
        random.oneOf(sums ++ Seq(count(name), count("*"), min(name), max(name)): _*)
      }
      val selected =
        random
          .someOf(
            columns ++ Seq(
              "a",
              "s",
              "p",
              if (isOrc) "_metadata.file_name" else "_metadata.row_index"),
            keep = 0.3)
          .map(col)
      val groups =
        random.someOf(columns :+ "p", keep = 0.15).filter(_ => random.chance(0.6)).map(col)
      val functions = Seq.fill(random.between(1, 3))(function())
      if (random.chance(0.5)) _.select(selected: _*)
      else _.groupBy(groups: _*).agg(functions.head, functions.tail: _*)
    }
  }

  for (seed <- 1 to Seeds) test(s"seed $seed") {
    val random = new RandomData(seed * 15485863L, isOrc)
    val table = new Table(random)
    for (round <- 1 to 9) {
      val (condition, result) =
        (if (round == 1) lit(true) else table.condition(depth = 2), table.result())
      // In the last round Spark's reader has one of the files, or all in ORC, and so must keep the same promises.
      if (round == 9 && !isOrc)
        dataFiles(s"${table.path}/p=1").foreach(io.sluice.it.ParquetFiles.makeNotNative)
      val query: Query =
        reader => result(reader.schema(table.schema).load(table.path).where(condition))
      withConf(
        "spark.sluice.fallback" -> (if (round < 9) "error" else "allow"),
        "spark.sluice.storage.route" -> (if (round % 2 == 0) "hadoop" else "auto"),
        "orc.skip.corrupt.data" -> (round == 9),
        "spark.sql.ansi.enabled" -> random.chance(0.5),
        s"spark.sql.$fileFormat.columnarReaderBatchSize" -> random.oneOf(17, 4096)) {
        withClue(s"Round $round, where $condition: ") {
          (viaSluice(query), viaSpark(query)) match {
            case (ours: Answer, sparks: Answer) =>
              assertSame(ours, sparks)
              if (round % 3 == 0)
                assertSame(
                  answered(withTakeover(Outcome.of(query(spark.read.format(fileFormat))))),
                  sparks)
              skipped += ours.metric("pages skipped by page index") + ours.metric(
                "row groups skipped by statistics")
              if (ours.plan.toString.contains("PushedAggregate")) aggregated += 1
            case (ours, sparks) =>
              assert(ours == sparks)
              assertMentions(refused(ours).messages, "OVERFLOW")
          }
        }
      }
    }
  }

  test("the queries above did skip and aggregate") { assert(skipped > Seeds && aggregated > Seeds) }
}

class OrcRandomQuerySuite extends RandomQuerySuite {
  override protected def fileFormat = "orc"
}
