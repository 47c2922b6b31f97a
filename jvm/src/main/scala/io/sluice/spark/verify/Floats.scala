package io.sluice.spark.verify

import scala.collection.mutable

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.util.{ArrayBasedMapData, ArrayData, GenericArrayData, MapData}
import org.apache.spark.sql.types._

/** The finite floats of a value at any depth, which may differ by a tolerance while the rest may not. */
private[verify] object Floats {

  /** The row with a zero for each, and the floats in their order. */
  def takenFrom(row: InternalRow, schema: StructType): (InternalRow, Array[Double]) = {
    val floats = mutable.ArrayBuilder.make[Double]
    def taken(number: Double) = !number.isNaN && !number.isInfinite && { floats += number; true }
    def blanked(value: Any, dataType: DataType): Any = (value, dataType) match {
      case (number: Double, _) if taken(number) => 0.0
      case (number: Float, _) if taken(number.toDouble) => 0.0f
      case (_, udt: UserDefinedType[_]) => blanked(value, udt.sqlType)
      case (fields: InternalRow, struct: StructType) =>
        InternalRow.fromSeq(struct.zipWithIndex.map { case (field, position) =>
          blanked(fields.get(position, field.dataType), field.dataType)
        })
      case (array: ArrayData, ArrayType(element, _)) =>
        new GenericArrayData(
          Array.tabulate[Any](array.numElements())(at => blanked(array.get(at, element), element)))
      case (map: MapData, MapType(_, values, _)) =>
        val entries = blanked(map.valueArray(), ArrayType(values)).asInstanceOf[ArrayData]
        new ArrayBasedMapData(map.keyArray(), entries)
      case _ => value
    }
    (blanked(row, schema).asInstanceOf[InternalRow], floats.result())
  }

  /** `tolerance` is a share of the larger. */
  def areClose(left: Double, right: Double, tolerance: Double): Boolean =
    (left - right).abs <= tolerance * left.abs.max(right.abs)
}
