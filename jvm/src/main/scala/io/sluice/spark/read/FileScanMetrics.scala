package io.sluice.spark.read

import scala.collection.immutable.ListMap

import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLMetrics}
import org.apache.spark.util.{AccumulatorV2, LongAccumulator}

import io.sluice.spark.plan.{ScanPlan, SluiceConf}

/** Where the tasks of one of Spark's file scans put their counts, by label. */
private[spark] final class FileScanMetrics private (
    val leftSplits: LeftSplitsAccumulator.OfTask,
    counters: ListMap[String, AccumulatorV2[_, _]])
    extends Serializable {

  def onNode: Seq[(String, SQLMetric)] =
    counters.toSeq.collect { case (label, metric: SQLMetric) => label -> metric }

  /** A task can have several readers. A counter that stays untouched is left out of its event. */
  def add(counts: Seq[(String, Long)]): Unit = {
    val skipped = counts.filter(_._1.startsWith(ScanMetrics.GroupsSkipped)).map(_._2).sum
    for ((label, count) <- counts :+ (ScanMetrics.GroupsSkipped -> skipped) if count > 0)
      counters.get(label).collect {
        case metric: SQLMetric if label == ScanMetrics.Reason || label == ScanMetrics.PeakMemory =>
          metric.set(count.max(metric.value))
        case metric: SQLMetric => metric.add(count)
        case peak: PeakAccumulator => peak.add(count)
        case sum: LongAccumulator => sum.add(count)
      }
  }

  /** Only the driver has it. */
  def note: String =
    Some(leftSplits).collect { case all: LeftSplitsAccumulator => all.note }.mkString
}

private[spark] object FileScanMetrics {

  /** Of each name, which tells them from Spark's own. */
  val Prefix: String = "Sluice: "

  private val Few = Seq(
    "splits read natively",
    ScanMetrics.SplitsLeftToSpark,
    ScanMetrics.Reason,
    ScanMetrics.RowsKept,
    ScanMetrics.GroupsSkipped,
    ScanMetrics.SplitBytes,
    "bytes read natively",
    "wait for memory, microseconds",
    "pages let go for lack of memory")

  private val Sizes = Set(ScanMetrics.SplitBytes, ScanMetrics.PeakMemory, "bytes read natively")

  /** For the SQL tab. */
  def onNode(plan: ScanPlan, session: SparkSession): FileScanMetrics = {
    val context = session.sparkContext
    val metrics = labels(plan, session).map { label =>
      val name = Prefix + label
      label -> (if (label == ScanMetrics.Reason)
                  SQLMetrics.createV2CustomMetric(context, new SluiceReasonMetric(name))
                else if (Sizes(label)) SQLMetrics.createSizeMetric(context, name)
                else SQLMetrics.createMetric(context, name))
    }
    new FileScanMetrics(LeftSplitsAccumulator(context), ListMap(metrics: _*))
  }

  /** Without the extension, the node is Spark's own and takes no metric. */
  def onStage(plan: ScanPlan, session: SparkSession): FileScanMetrics = {
    val context = session.sparkContext
    val accumulators = labels(plan, session).filter(_ != ScanMetrics.Reason).map { label =>
      val accumulator =
        if (label == ScanMetrics.PeakMemory) new PeakAccumulator else new LongAccumulator
      context.register(accumulator, Prefix + label)
      label -> accumulator
    }
    new FileScanMetrics(LeftSplitsAccumulator(context), ListMap(accumulators: _*))
  }

  /** For a scan that is in no plan, and that the report must not count. */
  def none(session: SparkSession): FileScanMetrics =
    new FileScanMetrics(session.sparkContext.collectionAccumulator[String], ListMap.empty)

  private def labels(plan: ScanPlan, session: SparkSession) = {
    val showsAll = SluiceConf.AllMetrics.in(session.sessionState.conf).contains(true)
    if (showsAll) (Few ++ ScanMetrics.all(plan)).distinct else Few
  }
}

/** The greatest of the values that are added. */
private final class PeakAccumulator(private var peak: Long = 0)
    extends AccumulatorV2[java.lang.Long, java.lang.Long] {
  override def isZero: Boolean = peak == 0
  override def copy(): PeakAccumulator = new PeakAccumulator(peak)
  override def reset(): Unit = peak = 0
  override def add(value: java.lang.Long): Unit = peak = peak.max(value)
  override def merge(other: AccumulatorV2[java.lang.Long, java.lang.Long]): Unit = add(other.value)
  override def value: java.lang.Long = peak
}
