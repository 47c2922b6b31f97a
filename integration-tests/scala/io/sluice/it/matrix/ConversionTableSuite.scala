package io.sluice.it.matrix

import scala.util.control.NonFatal

import org.apache.spark.{Partition, TaskContext}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.execution.datasources.FilePartition
import org.apache.spark.sql.types.{DataType, StructType}

import io.sluice.it.{Outcome, ParquetFiles, SluiceSuite}
import io.sluice.it.ParquetFiles.{Repeated, fixedBytes, int96}

/** Every stored type read as every Spark type. The running Spark gives every verdict. */
class ConversionTableSuite extends SluiceSuite {
  import ConversionTableSuite._

  /** One file for each stored type and encoding, with the value at the top and in a list. */
  private lazy val root = {
    val root = newPath()
    for (((declaration, values), index) <- StoredTypes.zipWithIndex;
      dictionary <- Seq(false, true)) {
      val leaf = s"optional ${declaration.replace("#", "c")};"
      val fields =
        s"$leaf optional group a (LIST) { repeated group list { optional group element { $leaf } } }"
      val rows =
        (values :+ null).map(value => Seq[Any](value, Seq(Repeated(Seq(Seq(value)), Seq(null)))))
      ParquetFiles.write(
        s"$root/$index-$dictionary",
        fields,
        Seq.fill(20)(rows).flatten,
        _.withDictionaryEncoding(dictionary))
    }
    root
  }

  /** One job reads all the files, each in its own task, which keeps what it gave or threw. */
  private def verdicts(format: String, schema: StructType): (Seq[Verdict], Seq[(String, Boolean)]) =
    withConf("spark.sql.files.openCostInBytes" -> (1L << 30)) {
      val rows = spark.read
        .format(format)
        .option("recursiveFileLookup", true)
        .schema(schema)
        .load(root)
        .queryExecution
        .toRdd
      val files = rows.partitions.toSeq.collect { case partition: FilePartition =>
        val name = partition.files.head.toPath.getParent.getName.split('-')
        (StoredTypes(name(0).toInt)._1, name(1).toBoolean)
      }
      val guarded =
        spark.sparkContext.runJob(new Guarded(rows, schema), (all: Iterator[Verdict]) => all.next())
      (guarded.toSeq, files)
    }

  private def compare(schema: StructType, readType: String) = {
    val (sparks, files) = verdicts("parquet", schema)
    val (ours, _) = verdicts("sluice", schema)
    assert(files.size == 2 * StoredTypes.size && ours.size == files.size)
    val sparksOf = files.zip(sparks).toMap
    val wrong = files.zip(ours).flatMap { case (file @ (stored, _), verdict) =>
      val expected = sparksOf(file) match {
        // No Spark reads this as its own type, so the same values in fixed bytes stand in.
        case sparks
            if stored == SmallBinaryDecimal && (sparks
              .isInstanceOf[Crash] || readType == "decimal(7,2)") =>
          sparksOf((SmallFixedDecimal, false))
        // Some of Spark's dictionary decoders crash where its plain ones work.
        case Crash(_) => sparksOf((stored, false))
        case other => other
      }
      if (verdict == expected) None else Some(s"$file\n  Sluice: $verdict\n  Spark:  $expected")
    }
    if (wrong.nonEmpty) fail(wrong.mkString("\n"))
  }

  for ((readType, index) <- ReadTypes.zipWithIndex) test(s"every stored type as $readType") {
    val dataType = DataType.fromDDL(readType).sql
    compare(StructType.fromDDL(s"c $dataType"), readType)
    if (index % 4 == 0) compare(StructType.fromDDL(s"a array<struct<c: $dataType>>"), readType)
  }

  test("every stored type is inferred as Spark infers it, also where inference is ours") {
    val wide = "optional fixed_len_byte_array(21) wide (DECIMAL(50,2));"
    val inferable = StoredTypes.map(_._1).filterNot(_.contains("TIME("))
    val fields = inferable.zipWithIndex.map { case (declaration, n) =>
      s"optional ${declaration.replace("#", s"c$n")};"
    }.mkString
    val (sparks, ours) = (
      ParquetFiles.write(newPath(), fields, Nil),
      ParquetFiles.write(newPath(), fields + wide, Nil))
    for (flipped <- Seq(false, true))
      withConf(
        "spark.sql.legacy.parquet.nanosAsLong" -> true,
        "spark.sql.parquet.binaryAsString" -> flipped,
        "spark.sql.parquet.inferTimestampNTZ.enabled" -> !flipped) {
        assert(
          spark.read.format("sluice").load(ours).drop("wide").schema == spark.read
            .parquet(sparks)
            .schema)
      }
  }

  test("a refusal names the file, the column and both types, and waits for a value") {
    val path = write("select array(named_struct('n', id)) a from range(3)")
    val refusal = checkRefusal(_.schema("a array<struct<n: int>>").load(path))
    assertMentions(
      refusal.error.getMessage,
      dataFiles(path).head.getName,
      "[a, list, element, n]",
      "INT64",
      "int")
    val empty = write("select id from range(0)")
    check(_.schema("id int").load(empty))
    assert(
      check(_.schema("a array<struct<n: int>>").load(path).selectExpr("count(*)")).rows == Seq(
        "{3}"))
  }
}

object ConversionTableSuite {
  sealed trait Verdict
  final case class Values(distinct: Seq[String], rows: Int) extends Verdict
  final case class Refused(conditions: Seq[String], cause: String) extends Verdict
  final case class Crash(cause: String) extends Verdict

  private final class Guarded(rows: RDD[InternalRow], schema: StructType)
      extends RDD[Verdict](rows) {
    override protected def getPartitions: Array[Partition] = rows.partitions

    override def compute(file: Partition, task: TaskContext): Iterator[Verdict] = Iterator(try {
      val rendered = rows.iterator(file, task).map(Outcome.render(_, schema)).toVector
      Values(rendered.distinct, rendered.size)
    } catch {
      case NonFatal(error) =>
        Outcome.causes(error).last match {
          case crash @ (_: UnsupportedOperationException | _: NullPointerException) =>
            Crash(crash.toString)
          case cause => Refused(Outcome.refusal(error).conditions, cause.getClass.getSimpleName)
        }
    })
  }

  private def unscaled(precision: Int) = {
    val largest = BigInt(10).pow(precision) - 1
    Seq(largest, -largest, BigInt(0), BigInt(-1), BigInt(300))
  }

  private val SmallBinaryDecimal = "binary # (DECIMAL(7,2))"
  private val SmallFixedDecimal = "fixed_len_byte_array(4) # (DECIMAL(7,2))"
  private val ints = Seq(Int.MaxValue, Int.MinValue, 0, -1, 257)
  private val longs = Seq(Long.MaxValue, Long.MinValue, 0L, -1L, 1L << 40)
  private val instants = Seq(0L, -1L, 1700000000123L, -2000000000123L)
  private val texts = Seq("", "a", "more than twelve bytes")

  /** Declarations in Parquet's schema syntax, with # for the name, and their boundary values. */
  private val StoredTypes: Seq[(String, Seq[Any])] = Seq(
    "boolean #" -> Seq(true, false),
    "int32 #" -> ints,
    "int32 # (INTEGER(8,true))" -> Seq(127, -128),
    "int32 # (INTEGER(16,true))" -> Seq(32767, -32768),
    "int32 # (INTEGER(32,true))" -> ints,
    "int32 # (INTEGER(8,false))" -> Seq(0, 255),
    "int32 # (INTEGER(16,false))" -> Seq(0, 65535),
    "int32 # (INTEGER(32,false))" -> ints,
    "int32 # (DATE)" -> Seq(0, -1, -141427, 2932896),
    "int32 # (TIME(MILLIS,true))" -> Seq(0, 86399999),
    "int32 # (DECIMAL(7,2))" -> unscaled(7).map(_.toInt),
    "int32 # (DECIMAL(9,0))" -> unscaled(9).map(_.toInt),
    "int64 #" -> longs,
    "int64 # (INTEGER(64,true))" -> longs,
    "int64 # (INTEGER(64,false))" -> longs,
    "int64 # (DECIMAL(7,2))" -> unscaled(7).map(_.toLong),
    "int64 # (DECIMAL(18,2))" -> unscaled(18).map(_.toLong),
    "int64 # (TIMESTAMP(MILLIS,true))" -> instants,
    "int64 # (TIMESTAMP(MILLIS,false))" -> instants,
    "int64 # (TIMESTAMP_MILLIS)" -> Seq(Long.MaxValue / 1000 + 1),
    "int64 # (TIMESTAMP(MICROS,true))" -> (instants :+ Long.MaxValue),
    "int64 # (TIMESTAMP(MICROS,false))" -> longs,
    "int64 # (TIMESTAMP(NANOS,true))" -> longs,
    "int64 # (TIME(MICROS,false))" -> Seq(0L, 86399999999L),
    "int96 #" -> Seq(int96(2440588, 0), int96(2440587, 86399999999999L), int96(100000000, 1999)),
    "float #" -> Seq(Float.MaxValue, Float.MinPositiveValue, Float.NaN, -0.0f, 0.1f),
    "double #" -> Seq(Double.MaxValue, Double.NaN, -0.0, 0.1),
    "binary #" -> texts,
    "binary # (STRING)" -> texts,
    "binary # (ENUM)" -> texts,
    SmallBinaryDecimal -> unscaled(7).map(_.toByteArray),
    "binary # (DECIMAL(20,2))" -> unscaled(20).map(_.toByteArray),
    "fixed_len_byte_array(3) #" -> Seq("abc", "xyz"),
    SmallFixedDecimal -> unscaled(7).map(fixedBytes(_, 4)),
    "fixed_len_byte_array(8) # (DECIMAL(18,2))" -> unscaled(18).map(fixedBytes(_, 8)),
    "fixed_len_byte_array(10) # (DECIMAL(9,2))" -> unscaled(9).map(fixedBytes(_, 10)),
    "fixed_len_byte_array(9) # (DECIMAL(20,2))" -> unscaled(20).map(fixedBytes(_, 9)),
    "fixed_len_byte_array(20) # (DECIMAL(38,10))" -> unscaled(38).map(fixedBytes(_, 20)))

  private val ReadTypes = Seq(
    "boolean",
    "tinyint",
    "smallint",
    "int",
    "bigint",
    "float",
    "double",
    "string",
    "binary",
    "date",
    "timestamp",
    "timestamp_ntz",
    "interval year to month",
    "interval day to second") ++ Seq(
    (6, 2),
    (7, 2),
    (9, 2),
    (9, 4),
    (10, 0),
    (11, 2),
    (12, 2),
    (18, 2),
    (18, 9),
    (19, 0),
    (20, 0),
    (20, 2),
    (22, 2),
    (38, 10),
    (38, 20)).map { case (precision, scale) => s"decimal($precision,$scale)" }
}
