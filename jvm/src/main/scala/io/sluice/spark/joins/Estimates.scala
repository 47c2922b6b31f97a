package io.sluice.spark.joins

import scala.collection.mutable

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.execution.{FileSourceScanExec, FilterExec, SparkPlan}
import org.apache.spark.sql.execution.adaptive.QueryStageExec
import org.apache.spark.sql.execution.exchange.ReusedExchangeExec
import org.apache.spark.sql.internal.SQLConf

import io.sluice.spark.plan.{Conditions, KeySet}
import io.sluice.spark.takeover.{NativeScanNode, PartialAggregateExec}

/** Guesses at the nodes of one plan, by which to decide whether a filter is worth a wait or a job. */
private[joins] final class Estimates(conf: SQLConf) {
  import Estimates._

  private val sizes = mutable.Map.empty[Id, Long]
  private val inputsOf = mutable.Map.empty[Id, Seq[Option[NativeScanNode]]]
  private val selective = mutable.Map.empty[Id, Boolean]

  def bytes(scan: NativeScanNode): Long = sizes.getOrElseUpdate(Id(scan.node), scan.sizeInBytes)

  def rows(scan: NativeScanNode): Long = bytes(scan) / rowBytes(scan)

  /** By the size of the splits that Spark makes of files. */
  def rowsPerTask(scan: NativeScanNode): Long = {
    val leastTasks =
      conf.filesMinPartitionNum.getOrElse(scan.node.session.sparkContext.defaultParallelism)
    (bytes(scan) / leastTasks)
      .max(conf.filesOpenCostInBytes)
      .min(conf.filesMaxPartitionBytes)
      .min(bytes(scan)) / rowBytes(scan)
  }

  private def rowBytes(scan: NativeScanNode) =
    (scan.plan.schema.table.defaultSize / Compression).max(1)

  /** How many rows of `source` are worth a filter. Reading a shuffle's row again costs about a third of what joining one does. */
  def mostKeys(scan: NativeScanNode, source: SparkPlan, isShuffle: Boolean): Long = {
    val rowsPerKey = if (!isSelective(source)) 16 else if (isShuffle) 8 else 2
    (rows(scan) / rowsPerKey).min(KeySet.MostRows)
  }

  /** Whether Spark would not think it small enough to broadcast. */
  def isLarge(scan: NativeScanNode): Boolean = bytes(scan) > largeBytes

  /** Whether a hash table of its rows would be that large, however few of its columns are read. */
  def hashesToLarge(scan: NativeScanNode): Boolean =
    isKnown(scan) && rows(scan) > largeBytes / HashedRowBytes

  /** Whether `many` reads so many rows for each that `few` reads that its filters are likely to leave it every key. */
  def hasEveryKey(many: SparkPlan, few: SparkPlan): Boolean =
    inputs(few).forall(_.exists(!isLarge(_))) && {
      val keys = inputs(few).flatten.map(rows).sum
      inputs(many).flatten.exists(scan =>
        isLarge(scan) && isKnown(scan) && rows(scan) / LeastRowsPerKey > keys)
    }

  /** Its leaves and those of its stages, with None for any that is not a native scan. */
  private def inputs(node: SparkPlan): Seq[Option[NativeScanNode]] =
    inputsOf.get(Id(node)).getOrElse {
      val found = node.collectLeaves().flatMap {
        case stage: QueryStageExec => inputs(stage.plan)
        case reused: ReusedExchangeExec => inputs(reused.child)
        case leaf => Seq(NativeScanNode.unapply(leaf))
      }
      inputsOf(Id(node)) = found
      found
    }

  /** A partitioned table without statistics has the default size. */
  private def isKnown(scan: NativeScanNode) = bytes(scan) != conf.defaultSizeInBytes

  private def largeBytes = conf.autoBroadcastJoinThreshold.min(LargeBytes)

  /** Whether something in it is likely to drop many rows. */
  def isSelective(node: SparkPlan): Boolean = selective.get(Id(node)).getOrElse {
    val is = node match {
      case stage: QueryStageExec => isSelective(stage.plan)
      case reused: ReusedExchangeExec => isSelective(reused.child)
      case _ => hasSelectiveFilter(node) || node.children.exists(isSelective)
    }
    selective(Id(node)) = is
    is
  }
}

private[joins] object Estimates {
  private val LargeBytes = 10L << 20

  /** The least that a row takes in Spark's hash table, with its slot. */
  private val HashedRowBytes = 48

  /** With so many rows for each key, a filter that keeps one row in a hundred still misses hardly any key. */
  private val LeastRowsPerKey = 1000

  /** Of Spark's default sizes of values, in a file. */
  private val Compression = 4

  /** Files declare no keys, but by custom a table begins with its own. */
  def seemsPrimaryKey(scan: NativeScanNode, column: String): Boolean =
    scan.plan.schema.table.headOption.exists(_.name.equalsIgnoreCase(column))

  def hasSelectiveFilter(node: SparkPlan): Boolean = {
    val sparks = node match {
      case filter: FilterExec => Conditions.conjuncts(filter.condition)
      case aggregate: PartialAggregateExec => aggregate.filters
      case scan: FileSourceScanExec => scan.partitionFilters
      case _ => Nil
    }
    val plan = NativeScanNode.unapply(node).map(_.plan)
    plan.exists(_.joinFilters.exists(_.origin.nonEmpty)) ||
    (sparks ++ plan.toSeq.flatMap(_.filters).map(_.catalyst)).exists {
      case _: IsNotNull | _: Not | DynamicPruningExpression(_: Literal) => false
      case _ => true
    }
  }
}
