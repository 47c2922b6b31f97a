package io.sluice.spark.plan

import org.apache.spark.sql.execution.metric.SQLMetric

/** Gives a task the keys of a join's other side. */
private[spark] trait KeySupply extends Serializable {

  /** None if they are too many. */
  def keys: Option[KeySet]
}

/**
 * Lets a scan drop rows that a join above it would drop. A file that is left to Spark is not filtered.
 *
 * @param column one of the scan's own
 * @param origin names the stage and the column that give the keys. None if the join is in the scan's own
 *               stage, whose rows the filter then cannot change.
 * @param supply called on the driver when the scan is launched. None means no filter.
 */
private[spark] final class JoinFilter(
    val column: String,
    val origin: Option[String],
    keyName: String,
    @transient private val supply: () => Option[KeySupply])
    extends Serializable {

  /** With the count of the rows that it drops. */
  @volatile var launched: Option[(KeySupply, SQLMetric)] = None

  def launch(droppedRows: SQLMetric): Unit = launched = supply().map((_, droppedRows))

  override def toString: String = s"$column in keys($keyName)"
}
