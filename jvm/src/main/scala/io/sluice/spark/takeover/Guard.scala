package io.sluice.spark.takeover

import scala.util.control.NonFatal

import org.apache.spark.sql.execution.{FileSourceScanExec, SparkPlan}
import org.apache.spark.sql.execution.datasources.v2.BatchScanExec
import org.apache.spark.sql.internal.SQLConf

import io.sluice.spark.{SluiceException, SluiceUnsupportedException}
import io.sluice.spark.plan.Fallback

/** Keeps the stock plan if a rewrite fails. A vendor's Spark may differ from the one that we were built for. */
private[spark] object Guard {
  def apply(stock: SparkPlan)(rewritten: => SparkPlan): SparkPlan =
    attempt(Map.empty)(rewritten).getOrElse(stock)

  /** For the takeover of the one scan in `stock`, which then shows the failure. */
  def ofScan(stock: SparkPlan)(rewritten: => SparkPlan): SparkPlan = {
    val scan = stock.collectLeaves().head
    attempt(optionsOf(scan))(rewritten) match {
      case Right(plan) => plan
      case Left(reason) =>
        // A table `USING sluice` has another try when it is launched.
        if (!FileTakeover.isOfSource(scan)) NotNative.mark(scan, reason)
        stock
    }
  }

  private def optionsOf(scan: SparkPlan): Map[String, String] = scan match {
    case files: FileSourceScanExec => FileTakeover.options(files)
    case batches: BatchScanExec => IcebergTakeover.options(batches.scan)
    case _ => Map.empty
  }

  private def attempt(options: => Map[String, String])(
      rewritten: => SparkPlan): Either[String, SparkPlan] =
    try Right(rewritten)
    catch {
      case deliberate: SluiceException => throw deliberate
      case failure @ (NonFatal(_) | _: LinkageError) =>
        val reason = s"planning failed with $failure"
        Fallback.of(SQLConf.get, options).permit(new SluiceUnsupportedException(reason))
        Left(reason)
    }
}
