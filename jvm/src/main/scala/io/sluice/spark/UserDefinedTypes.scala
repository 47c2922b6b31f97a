package io.sluice.spark

import org.apache.spark.sql.types._

private[spark] object UserDefinedTypes {

  /** The schema as it is stored. Spark's own `expandUDT` leaves a UDT that lies inside another. */
  def expanded(schema: StructType): StructType =
    StructType(schema.fields.map(field => field.copy(dataType = expanded(field.dataType))))

  private def expanded(dataType: DataType): DataType = dataType match {
    case udt: UserDefinedType[_] => expanded(udt.sqlType)
    case struct: StructType => expanded(struct)
    case ArrayType(element, hasNulls) => ArrayType(expanded(element), hasNulls)
    case MapType(key, value, hasNulls) => MapType(expanded(key), expanded(value), hasNulls)
    case leaf => leaf
  }
}
