package io.sluice.spark.report

import org.apache.hadoop.fs.Path
import org.apache.spark.scheduler.SparkListenerApplicationEnd
import org.apache.spark.sql.{SparkSession, SparkSessionExtensions}
import org.apache.spark.sql.execution.QueryExecution
import org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionEnd
import org.apache.spark.sql.sluice.Listeners
import org.apache.spark.sql.util.QueryExecutionListener
import org.slf4j.LoggerFactory

import io.sluice.spark.Report

/** The report of each session, of the application, and of an event log. */
object Reports {

  /** Starts the description of `verify`'s jobs, which are not counted. */
  private[spark] val TrialPrefix: String = "Sluice.verify"

  private val log = LoggerFactory.getLogger("io.sluice.spark.Report")

  /** The rule checks nothing. It is made when a session first analyzes a query. */
  def inject(extensions: SparkSessionExtensions): Unit = extensions.injectCheckRule { session =>
    keep(session)
    _ => ()
  }

  /** From now on. */
  def keep(session: SparkSession): Unit = kept(session): Unit

  private[spark] def of(session: SparkSession): Report = {
    Listeners.catchUp(session.sparkContext)
    kept(session).report
  }

  private[spark] def ofEventLog(session: SparkSession, path: String): Report = {
    val listener = new ExecutionListener
    Listeners.replay(new Path(path), session.sessionState.newHadoopConf(), listener)
    listener.total
  }

  private[report] def isTrial(description: String): Boolean =
    Option(description).exists(_.startsWith(TrialPrefix))

  private def kept(session: SparkSession) = synchronized {
    Listeners.ofSession[OfSession](session).getOrElse {
      val context = session.sparkContext
      if (Listeners.ofContext[OfApplication](context).isEmpty)
        context.addSparkListener(new OfApplication)
      val created = new OfSession
      session.listenerManager.register(created)
      created
    }
  }

  /**
   * It is a listener only for its place: it lives as long as its session, and the clones in which
   * streams and caches run inherit it.
   */
  private final class OfSession extends QueryExecutionListener {
    @volatile var report: Report = Totals.Empty

    override def onSuccess(name: String, execution: QueryExecution, nanos: Long): Unit = ()
    override def onFailure(name: String, execution: QueryExecution, failure: Exception): Unit = ()
  }

  private final class OfApplication extends ExecutionListener {
    override protected def onEnd(end: SparkListenerSQLExecutionEnd, report: Report): Unit =
      for (session <- Listeners.sessionOf(end); own <- Listeners.ofSession[OfSession](session))
        own.report = Totals.sum(own.report, report)

    override def onApplicationEnd(end: SparkListenerApplicationEnd): Unit = {
      val report = total
      val summary = s"Sluice in this application:\n$report"
      if (report.reasons.forall(left => Remedies.isExpected(left.reason))) log.info(summary)
      else log.warn(summary)
    }
  }
}
