package io.sluice.spark.read

import java.util.Arrays

import org.apache.spark.sql.catalyst.expressions.GenericInternalRow
import org.apache.spark.sql.types.{DataType, Decimal, DecimalType}
import org.apache.spark.unsafe.types.UTF8String

import io.sluice.spark.jni.Native

/**
 * The target of a projection, which keeps each row in the form of the native library's
 * `EvaluatedRows`. Going through an `UnsafeRow` would cost more than most expressions do.
 */
private[read] final class EvaluatedRows(types: Array[DataType]) extends GenericInternalRow(0) {
  import EvaluatedRows._

  private[this] val width = types.length + 1
  private[this] val words = new Array[Long](MostCells + width)
  private[this] val nulls = new Array[Byte](MostCells + width)
  private[this] var bytes = Array.emptyByteArray

  /** Where the row that is being written starts. */
  private[this] var start = 0
  private[this] var byteCount = 0

  def isFull: Boolean = start >= MostCells || byteCount >= MostBytes

  /** Ends a row whose fields have all been set. */
  def keep(): Unit = {
    setLong(width - 1, 0)
    start += width
  }

  /** Adds a row that the filter has dropped. */
  def drop(): Unit = {
    Arrays.fill(words, start, start + width, 0L)
    Arrays.fill(nulls, start, start + width, 1.toByte)
    start += width
  }

  /** Leaves it empty. */
  def sendTo(aggregate: Long): Unit = {
    Native.addEvaluated(aggregate, words, nulls, start, bytes, byteCount)
    start = 0
    byteCount = 0
  }

  override def setLong(field: Int, value: Long): Unit = {
    words(start + field) = value
    nulls(start + field) = 0
  }

  override def setNullAt(field: Int): Unit = {
    words(start + field) = 0
    nulls(start + field) = 1
  }

  override def setBoolean(field: Int, value: Boolean): Unit = setLong(field, if (value) 1 else 0)
  override def setByte(field: Int, value: Byte): Unit = setLong(field, value.toLong)
  override def setShort(field: Int, value: Short): Unit = setLong(field, value.toLong)
  override def setInt(field: Int, value: Int): Unit = setLong(field, value.toLong)
  override def setFloat(field: Int, value: Float): Unit = setDouble(field, value.toDouble)

  override def setDouble(field: Int, value: Double): Unit =
    setLong(field, java.lang.Double.doubleToRawLongBits(value))

  /** As in an `UnsafeRow`, one that does not fit its type is NULL. */
  override def setDecimal(field: Int, value: Decimal, precision: Int): Unit = {
    val scale = types(field).asInstanceOf[DecimalType].scale
    if (value == null || !value.changePrecision(precision, scale)) setNullAt(field)
    else if (precision <= Decimal.MAX_LONG_DIGITS) setLong(field, value.toUnscaledLong)
    else setBytes(field, value.toJavaBigDecimal.unscaledValue.toByteArray)
  }

  override def update(field: Int, value: Any): Unit = value match {
    case null => setNullAt(field)
    case text: UTF8String => setBytes(field, text.getBytes)
    case binary => setBytes(field, binary.asInstanceOf[Array[Byte]])
  }

  private def setBytes(field: Int, value: Array[Byte]): Unit = {
    val end = Math.addExact(byteCount, value.length)
    if (end > bytes.length) bytes = Arrays.copyOf(bytes, end.max(2 * byteCount))
    System.arraycopy(value, 0, bytes, byteCount, value.length)
    setLong(field, byteCount.toLong << 32 | value.length)
    byteCount = end
  }
}

private object EvaluatedRows {
  private final val MostCells = 1 << 14
  private final val MostBytes = 1 << 20
}
