package io.sluice.spark.plan

import java.util.UUID

import org.apache.spark.sql.execution.metric.SQLMetric

import io.sluice.spark.jni.Json

/**
 * Keys on their way to the native library.
 *
 * @param cells as a [[KeySet]] has them
 * @param id names these keys, so that an executor's tasks can share one native copy
 * @param bloom the JSON object of the native library's `SparkBloom`, if the bits are those of Spark's own filter
 */
private[spark] final class SharedKeys(
    val cells: Array[Long],
    id: Long = SharedKeys.newId(),
    bloom: Option[Any] = None) {

  /** The native library's `KeySetHeader`. */
  def header(isOptional: Boolean): Array[Byte] = {
    val words = cells.length - 2
    Json.bytes(
      Json.obj(
        "id" -> id,
        "least" -> cells(words),
        "most" -> cells(words + 1),
        "words" -> words,
        "bloom" -> bloom,
        "isOptional" -> isOptional))
  }
}

private[spark] object SharedKeys {
  def newId(): Long = UUID.randomUUID().getLeastSignificantBits
}

/** Gives a task the keys of a join's other side. */
private[spark] trait KeySupply extends Serializable {

  /** None if they are too many. */
  def keys: Option[SharedKeys]
}

/**
 * Lets a scan drop rows that a join above it would drop. A file that is left to Spark is not filtered.
 *
 * @param column one of the scan's own
 * @param origin names the stage and the column that give the keys. None if the join, or Spark's bloom
 *               filter, is in the scan's own stage, whose rows the filter then cannot change.
 * @param supply called on the driver when the scan is launched, with the result of `subquery`. None means no filter.
 */
private[spark] final class JoinFilter(
    val column: String,
    val origin: Option[String],
    keyName: String,
    @transient private val supply: Option[Any] => Option[KeySupply],
    val subquery: Option[Parameter.Id] = None)
    extends Serializable {

  /** With the count of the rows that it drops. */
  @volatile var launched: Option[(KeySupply, SQLMetric)] = None

  def launch(result: Option[Any], droppedRows: SQLMetric): Unit = launched =
    supply(result).map((_, droppedRows))

  override def toString: String = s"$column in keys($keyName)"
}
