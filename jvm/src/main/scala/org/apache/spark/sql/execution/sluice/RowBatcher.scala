package org.apache.spark.sql.execution.sluice

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.execution.RowToColumnConverter
import org.apache.spark.sql.execution.vectorized.{OnHeapColumnVector, WritableColumnVector}
import org.apache.spark.sql.types._
import org.apache.spark.sql.vectorized.{ColumnVector, ColumnarBatch}

/** Copies rows into batches, with a converter that is private to Spark's `execution` package. */
final class RowBatcher(rows: Iterator[InternalRow], schema: StructType, batchRows: Int)
    extends Iterator[ColumnarBatch] {
  private val converter = new RowToColumnConverter(convertible(schema).asInstanceOf[StructType])

  /** The converter knows no collation and no VOID, but their values are stored as these are. */
  private def convertible(dataType: DataType): DataType = dataType match {
    case struct: StructType =>
      StructType(struct.map(field => StructField(field.name, convertible(field.dataType))))
    case ArrayType(element, _) => ArrayType(convertible(element))
    case MapType(key, value, _) => MapType(convertible(key), convertible(value))
    case _: StringType => StringType
    case NullType => BooleanType
    case other => other
  }

  override def hasNext: Boolean = rows.hasNext

  /** Each batch has vectors of its own, because Spark may close one when it is done with it. */
  override def next(): ColumnarBatch = {
    val vectors =
      OnHeapColumnVector.allocateColumns(batchRows, schema).toArray[WritableColumnVector]
    var count = 0
    while (count < batchRows && rows.hasNext) {
      converter.convert(rows.next(), vectors)
      count += 1
    }
    new ColumnarBatch(vectors.toArray[ColumnVector], count)
  }
}
