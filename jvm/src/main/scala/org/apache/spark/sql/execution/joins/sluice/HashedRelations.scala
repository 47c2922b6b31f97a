package org.apache.spark.sql.execution.joins.sluice

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.plans.physical.BroadcastMode
import org.apache.spark.sql.execution.joins._

/** What a hash join broadcasts is private to Spark's `joins` package. */
object HashedRelations {

  /** Whether it gives one whose rows can be listed. */
  def areMadeBy(mode: BroadcastMode): Boolean = mode match {
    case hashed: HashedRelationBroadcastMode => !hashed.isNullAware
    case _ => false
  }

  def bytes(relation: AnyRef): Long = relation.asInstanceOf[HashedRelation].estimatedSize

  /** Those whose join keys are not NULL, each valid until the next. None for an unknown kind. */
  def rows(relation: AnyRef): Option[Iterator[InternalRow]] =
    Some(relation.asInstanceOf[HashedRelation].asReadOnlyCopy()).collect {
      case EmptyHashedRelation => Iterator.empty
      case longs: LongHashedRelation => longs.keys().flatMap(key => longs.get(key))
      case others: UnsafeHashedRelation => others.valuesWithKeyIndex().map(_.getValue)
    }
}
