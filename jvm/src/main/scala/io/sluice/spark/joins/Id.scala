package io.sluice.spark.joins

import org.apache.spark.sql.execution.SparkPlan

/** Tells a node from its equals. Its own `id` does not, because a query stage's is counted apart. */
private[joins] final case class Id(node: SparkPlan) {
  override def hashCode(): Int = System.identityHashCode(node)

  override def equals(other: Any): Boolean = other match {
    case Id(same) => same eq node
    case _ => false
  }
}
