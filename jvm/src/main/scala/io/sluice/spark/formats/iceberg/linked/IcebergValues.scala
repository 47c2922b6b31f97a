package io.sluice.spark.formats.iceberg.linked

import java.nio.ByteBuffer
import java.util.UUID

import scala.collection.JavaConverters._

import org.apache.iceberg.StructLike
import org.apache.iceberg.types.Type
import org.apache.iceberg.util.ByteBuffers
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.types.Decimal
import org.apache.spark.unsafe.types.UTF8String

/** Not every release of Iceberg has a public way to give Catalyst's form of one of its values. */
private[linked] object IcebergValues {
  def toSpark(dataType: Type, value: Any): AnyRef = value match {
    case _: CharSequence | _: UUID => UTF8String.fromString(value.toString)
    case decimal: java.math.BigDecimal => Decimal(decimal)
    case bytes: ByteBuffer => ByteBuffers.toByteArray(bytes)
    case row: StructLike =>
      InternalRow.fromSeq(dataType.asStructType.fields.asScala.toVector.zipWithIndex.map {
        case (field, position) => toSpark(field.`type`, row.get(position, classOf[AnyRef]))
      })
    case other => other.asInstanceOf[AnyRef]
  }
}
