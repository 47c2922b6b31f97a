package io.sluice.spark.plan

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.XXH64
import org.apache.spark.sql.types._
import org.apache.spark.unsafe.types.UTF8String

/**
 * The keys of a join's other side, in the form of the native library's `KeySet`, which explains it.
 * Some keys that were never added pass it too.
 *
 * @param cells the bits, and then the least key and the greatest. Any of Spark's serializers can send them.
 */
private[spark] final class KeySet(val cells: Array[Long]) {
  private[this] val words = cells.length - 2
  private[this] val blockBits = Integer.numberOfTrailingZeros(words) + 6

  def add(key: Long): Unit = {
    val rotation = ((key >> blockBits) * KeySet.GoldenRatio) >>> (64 - blockBits)
    val bit = (key + rotation).toInt & ((1 << blockBits) - 1)
    cells(bit >> 6) |= 1L << bit
    cover(key, key)
  }

  /** The other must have been made for as many rows. */
  def addAll(other: KeySet): Unit = {
    (0 until words).foreach(index => cells(index) |= other.cells(index))
    cover(other.cells(words), other.cells(words + 1))
  }

  private def cover(least: Long, most: Long): Unit = {
    cells(words) = Math.min(cells(words), least)
    cells(words + 1) = Math.max(cells(words + 1), most)
  }
}

private[spark] object KeySet {
  private final val GoldenRatio = 0x9e3779b97f4a7c15L
  private val BitsPerKey = 24
  private val LeastBlockBits = 20
  private val MostBlockBits = 26

  /** With more, the largest set would pass over a fifth of all other keys. */
  val MostRows: Long = 1L << (MostBlockBits - 2)

  def emptyFor(rows: Long): KeySet = {
    val blockBits = 64 - java.lang.Long.numberOfLeadingZeros(rows * BitsPerKey)
    val words = 1 << (blockBits.max(LeastBlockBits).min(MostBlockBits) - 6)
    val cells = new Array[Long](words + 2)
    cells(words) = Long.MaxValue
    cells(words + 1) = Long.MinValue
    new KeySet(cells)
  }

  def supports(dataType: DataType): Boolean = reader(dataType, 0).nonEmpty

  /** Of a column of a supported type, without its NULLs. */
  def foreachKey(rows: Iterator[InternalRow], position: Int, dataType: DataType)(
      use: Long => Unit): Unit = {
    val key = reader(dataType, position).get
    while (rows.hasNext) {
      val row = rows.next()
      if (!row.isNullAt(position)) use(key.of(row))
    }
  }

  /** A function would box each key. */
  private trait Reader {
    def of(row: InternalRow): Long
  }

  /** Floats and collated strings are equal without having the same bits, so they have none. */
  private def reader(dataType: DataType, position: Int) = Some(dataType).collect[Reader] {
    case ByteType => _.getByte(position).toLong
    case ShortType => _.getShort(position).toLong
    case IntegerType | DateType => _.getInt(position).toLong
    case LongType | TimestampType | TimestampNTZType => _.getLong(position)
    case decimal: DecimalType if !DecimalType.isByteArrayDecimalType(decimal) =>
      _.getDecimal(position, decimal.precision, decimal.scale).toUnscaledLong
    case BinaryType => row => hash(UTF8String.fromBytes(row.getBinary(position)))
    case text if text == StringType => row => hash(row.getUTF8String(position))
  }

  private def hash(text: UTF8String) =
    XXH64.hashUnsafeBytes(text.getBaseObject, text.getBaseOffset, text.numBytes, 0)
}
