package io.sluice.spark.report

import scala.collection.mutable

import org.apache.spark.scheduler.AccumulableInfo
import org.apache.spark.sql.execution.SparkPlanInfo

import io.sluice.spark.Report
import io.sluice.spark.read.{FileScanMetrics, LeftSplits, LeftSplitsAccumulator, ScanMetrics}
import io.sluice.spark.takeover.{NotNative, PartialAggregateExec}

/**
 * What the events of one SQL execution say of its scans. All is kept by a metric's id until the end,
 * because AQE may show a subquery's plan only after it has run.
 */
private[report] final class Execution {
  import Execution._

  val stages: mutable.Set[Int] = mutable.Set.empty

  /** The reason and the name of each scan that is left to Spark as a whole, by the metric of its size. */
  private val leftScans = mutable.Map.empty[Long, (String, String)]
  private val groupCounts = mutable.Set.empty[Long]
  private val ofDriver = mutable.Map.empty[Long, Long]
  private val ofTasks = Seq(ScanMetrics.SplitBytes, ScanMetrics.RowsKept, OutputRows)
    .map(_ -> mutable.Map.empty[Pass, Long].withDefaultValue(0L))
    .toMap
  private val leftSplits = mutable.Map.empty[Pass, Seq[LeftSplits]].withDefaultValue(Nil)

  def addPlan(node: SparkPlanInfo): Unit = {
    def metric(name: String) = node.metrics.find(_.name == name).map(_.accumulatorId)
    val scan = if (node.nodeName == NotNative.NodeName) node.children.head else node
    val declared = node.metrics.collectFirst {
      case size if size.name.startsWith(ScanMetrics.LeftBecause) =>
        size.accumulatorId -> size.name.stripPrefix(ScanMetrics.LeftBecause)
    }
    val left = declared.orElse(metric(FileBytes).flatMap(id => reasonOfStock(node).map(id -> _)))
    for ((id, reason) <- left) leftScans(id) = (reason, nameOf(scan))
    if (node.nodeName == PartialAggregateExec.NodeName) groupCounts ++= metric(OutputRows)
    scan.children.foreach(addPlan)
  }

  def addDriverMetrics(values: Seq[(Long, Long)]): Unit = ofDriver ++= values

  /** In an event log every update is text. */
  def addTask(stage: Int, counter: AccumulableInfo): Unit =
    for (name <- counter.name; update <- counter.update) {
      val pass = Pass(counter.id, stage)
      if (name == LeftSplitsAccumulator.Name)
        leftSplits(pass) =
          LeftSplits.parse(update.toString).foldLeft(leftSplits(pass))(LeftSplits.merged)
      for (sums <- ofTasks.get(name.stripPrefix(FileScanMetrics.Prefix)))
        sums(pass) += update.toString.toLong.max(0)
    }

  def report: Report = {
    def total(label: String) = largest(ofTasks(label))(identity)
    val splitBytes = total(ScanMetrics.SplitBytes).values.filter(_ > 0)
    val mixedScans = largest(leftSplits)(_.map(_.bytes).sum).values.toVector
    val partly =
      mixedScans.flatten.map(splits => Totals.reason(splits.reason, splits.bytes, splits.file))
    val wholly = for {
      (id, (reason, scan)) <- leftScans.toVector.sortBy(_._1)
      // The tasks of `df.rdd` come after the end, where those of native scans are not counted either.
      bytes <- ofDriver.get(id) if stages.nonEmpty
    } yield Totals.reason(reason, bytes.max(0), scan)
    val groups = total(OutputRows).collect { case (id, rows) if groupCounts(id) => rows }.sum
    Report(
      scans = splitBytes.size + wholly.size,
      nativeScans = (splitBytes.size - mixedScans.size).max(0),
      bytes = splitBytes.sum + wholly.map(_.bytes).sum,
      nativeBytes = splitBytes.sum - partly.map(_.bytes).sum,
      rowsKeptFromSpark = (total(ScanMetrics.RowsKept).values.sum - groups).max(0),
      partly ++ wholly)
  }
}

private object Execution {

  // Spark's own names.
  private val OutputRows = "number of output rows"
  private val FileBytes = "size of files read"

  private final case class Pass(metric: Long, stage: Int)

  /** By metric. A scan counts once, although Spark reads it twice to sample it for a sort. */
  private def largest[T](passes: mutable.Map[Pass, T])(size: T => Long): Map[Long, T] =
    passes.groupBy(_._1.metric).map { case (metric, own) => metric -> own.values.maxBy(size) }

  private def nameOf(scan: SparkPlanInfo) =
    scan.metadata.get("Location").fold(scan.nodeName.trim)(_.replaceFirst("^.*?\\[(.*)\\]$", "$1"))

  /** For a file scan in which Sluice has had no hand. Delta's log is not the user's data. */
  private def reasonOfStock(scan: SparkPlanInfo): Option[String] = {
    val isOfLog = scan.metadata.get("Location").exists(_.startsWith("DeltaLogFileIndex"))
    scan.metadata.get("Format").filterNot(format => isOfLog || format.startsWith("Sluice")).map {
      case "Parquet" | "ORC" => Remedies.TakeoverWasOff
      case other => Remedies.OtherFormat + other.replaceFirst("^.*\\.(\\w+)@\\p{XDigit}+$", "$1")
    }
  }
}
