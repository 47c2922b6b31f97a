package io.sluice.it

import java.time.{Duration, Instant, LocalDate, LocalDateTime, Period, ZoneOffset}

import scala.util.Random

import org.apache.spark.sql.Row
import org.apache.spark.sql.types._

/**
 * Seeded nested schemas, their rows, and the ways in which files of one table drift apart.
 *
 * For ORC it keeps clear of two faults of the oracle, which gives a batch of zeros the sign of its first, and
 * refuses a file that has one kind of timestamp at the position where the table has the other.
 */
final class RandomData(seed: Long, forOrc: Boolean = false) {
  private val random = new Random(seed)
  private var names = 0

  val orcTimestamps: DataType = if (seed % 3 == 0) TimestampNTZType else TimestampType

  def oneOf[T](choices: T*): T = choices(random.nextInt(choices.size))

  def chance(probability: Double): Boolean = random.nextDouble() < probability

  def between(low: Int, high: Int): Int = low + random.nextInt(high - low + 1)

  /** At least one of the items, in any order. */
  def someOf[T](items: Seq[T], keep: Double): Seq[T] = {
    val shuffled = random.shuffle(items.toVector)
    shuffled.head +: shuffled.tail.filter(_ => chance(keep))
  }

  def struct(depth: Int, fields: Int): StructType = StructType(Seq.fill(fields) {
    names += 1
    StructField(s"f$names", dataType(depth), nullable = chance(0.8))
  })

  private def dataType(depth: Int): DataType = (if (depth == 0) 0 else random.nextInt(8)) match {
    case 3 | 4 => struct(depth - 1, between(1, 4))
    case 5 | 6 => ArrayType(dataType(depth - 1), containsNull = chance(0.7))
    case 7 => MapType(oneOf(StringType, IntegerType, DateType), dataType(depth - 1), chance(0.7))
    case _ => leafType()
  }

  def leafType(): DataType = {
    val precision = oneOf(3, 9, 10, 18, 19, 38)
    val decimal = DecimalType(precision, random.nextInt(precision + 1))
    oneOf(
      BooleanType,
      ByteType,
      ShortType,
      IntegerType,
      LongType,
      FloatType,
      DoubleType,
      decimal,
      decimal,
      StringType,
      StringType,
      BinaryType,
      DateType,
      if (forOrc) orcTimestamps else TimestampType,
      if (forOrc) orcTimestamps else TimestampNTZType,
      YearMonthIntervalType(),
      DayTimeIntervalType())
  }

  /** Drops and reorders fields at every level, and with `recases` changes the case of some. */
  def drift(schema: StructType, recases: Boolean): StructType = {
    def inType(dataType: DataType): DataType = dataType match {
      case struct: StructType => drift(struct, recases)
      case array: ArrayType => array.copy(elementType = inType(array.elementType))
      case map: MapType => map.copy(valueType = inType(map.valueType))
      case leaf => leaf
    }
    StructType(someOf(schema, keep = 0.7).map { field =>
      val name = if (recases && chance(0.2)) field.name.toUpperCase else field.name
      field.copy(name = name, dataType = inType(field.dataType))
    })
  }

  def rows(schema: StructType, count: Int): Seq[Row] = {
    val next = values(schema, nullable = false)
    Seq.fill(count)(next().asInstanceOf[Row])
  }

  /** Each column has its own share of nulls, and few or many distinct values. */
  private def values(dataType: DataType, nullable: Boolean): () => Any = {
    val nulls = if (nullable) oneOf(0.0, 0.02, 0.3, 0.9) else 0.0
    def length() = oneOf(0, 1, 1, 2, 5)
    val next: () => Any = dataType match {
      case struct: StructType =>
        val fields = struct.map(field => values(field.dataType, field.nullable))
        () => Row.fromSeq(fields.map(_()))
      case ArrayType(element, containsNull) =>
        val elements = values(element, containsNull)
        () => Seq.fill(length())(elements())
      case MapType(key, value, containsNull) =>
        val (keys, entries) = (values(key, nullable = false), values(value, containsNull))
        () => Seq.fill(length())(keys() -> entries()).toMap
      case leaf if chance(0.5) =>
        val pool = Seq.fill(between(1, 20))(value(leaf))
        () => oneOf(pool: _*)
      case leaf => () => value(leaf)
    }
    () => if (chance(nulls)) null else next()
  }

  def value(leaf: DataType): Any = {
    def instant = Instant.ofEpochSecond(random.nextInt().toLong, random.nextInt(1000000) * 1000L)
    def double = oneOf(
      random.nextGaussian() * 1e6,
      random.nextDouble(),
      0.0,
      if (forOrc) Double.MinPositiveValue else -0.0,
      Double.NaN,
      Double.NegativeInfinity)
    leaf match {
      case BooleanType => random.nextBoolean()
      case ByteType => random.nextInt().toByte
      case ShortType => random.nextInt().toShort
      case IntegerType => oneOf(random.nextInt(), random.nextInt(100), Int.MinValue, Int.MaxValue)
      case LongType =>
        oneOf(random.nextLong(), random.nextInt(100).toLong, Long.MinValue, Long.MaxValue)
      case FloatType => double.toFloat
      case DoubleType => double
      case decimal: DecimalType =>
        val limit = BigInt(10).pow(oneOf(decimal.precision, between(1, decimal.precision)))
        val digits = oneOf(BigInt(130, random).mod(limit), limit - 1) * oneOf(1, -1)
        new java.math.BigDecimal(digits.bigInteger, decimal.scale)
      case StringType =>
        Seq.fill(oneOf(0, 3, 11, 12, 13, 40))(oneOf("a", "b", "c", "Z", " ", "é", "😀")).mkString
      case BinaryType => Array.fill(random.nextInt(30))(random.nextInt().toByte)
      case DateType => LocalDate.ofEpochDay(between(-100000, 100000).toLong)
      case TimestampType => instant
      case TimestampNTZType => LocalDateTime.ofInstant(instant, ZoneOffset.UTC)
      case _: YearMonthIntervalType => Period.ofMonths(between(-1000, 1000))
      case _ => Duration.ofMillis(random.nextInt().toLong)
    }
  }

  /** A SQL expression for a random field, at any depth that can be reached without a lambda. */
  def path(schema: StructType): String = {
    def descend(expression: String, dataType: DataType): String = dataType match {
      case _ if chance(0.15) => expression
      case struct: StructType =>
        val field = oneOf(struct: _*)
        descend(s"$expression.${field.name}", field.dataType)
      case ArrayType(element: StructType, _) if chance(0.6) =>
        s"$expression.${oneOf(element: _*).name}"
      case ArrayType(element, _) => descend(s"get($expression, 0)", element)
      case MapType(_, value, _) if chance(0.7) =>
        descend(s"map_values($expression)", ArrayType(value))
      case _ => expression
    }
    val field = oneOf(schema: _*)
    descend(field.name, field.dataType)
  }

  /** Options for Spark's writer that give many small pages and row groups, in any encoding. */
  def writerOptions(): Map[String, String] = if (forOrc) orcOptions() else parquetOptions()

  private def orcOptions() = Map(
    "compression" -> oneOf("none", "snappy", "zlib", "lzo", "lz4", "zstd"),
    "orc.write.format" -> oneOf("0.11", "0.12", "0.12"),
    "orc.encoding.strategy" -> oneOf("SPEED", "COMPRESSION"),
    "orc.compression.strategy" -> oneOf("SPEED", "COMPRESSION"),
    "orc.dictionary.key.threshold" -> oneOf("0", "0.8", "1"),
    "orc.compress.size" -> oneOf("100", "1000", "262144"),
    "orc.row.index.stride" -> oneOf("0", "1000", "1000"),
    "orc.rows.between.memory.checks" -> "1",
    "orc.stripe.row.count" -> oneOf("2000", "1000000"))

  private def parquetOptions() = {
    val codec = oneOf("none", "snappy", "gzip", "lz4", "lz4_raw", "zstd")
    Map(
      "compression" -> codec,
      // Spark misreads uncompressed V2 pages: see CodecSuite.
      "parquet.writer.version" -> (if (codec != "none" && chance(0.4)) "v2" else "v1"),
      "parquet.enable.dictionary" -> chance(0.8).toString,
      "parquet.dictionary.page.size" -> oneOf("200", "1000000"),
      "parquet.page.row.count.limit" -> oneOf("7", "50", "20000"),
      "parquet.page.size.row.check.min" -> "5",
      "parquet.block.size" -> oneOf("2000", "20000", "100000000"))
  }
}
