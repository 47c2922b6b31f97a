package org.apache.spark.sql.sluice

import java.io.IOException
import java.util.concurrent.TimeoutException

import scala.reflect.ClassTag

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.Path
import org.apache.spark.SparkContext
import org.apache.spark.deploy.history.EventLogFileReader
import org.apache.spark.scheduler.{ReplayListenerBus, SparkListener}
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionEnd

/** What Spark keeps private of its listeners and their events. */
object Listeners {

  /** On a busy session the bus may never be empty, but earlier events have been heard by then. */
  def catchUp(context: SparkContext): Unit =
    try context.listenerBus.waitUntilEmpty()
    catch { case _: TimeoutException => }

  def ofContext[T <: SparkListener: ClassTag](context: SparkContext): Option[T] =
    context.listenerBus.findListenersByClass[T]().headOption

  def ofSession[T: ClassTag](session: SparkSession): Option[T] =
    session.listenerManager.listListeners().collectFirst { case listener: T => listener }

  /** None for an event from a log. */
  def sessionOf(end: SparkListenerSQLExecutionEnd): Option[SparkSession] =
    Option(end.qe).map(_.sparkSession)

  /** Of one application: a file, or the directory of a rolling log. */
  def replay(eventLog: Path, conf: Configuration, listener: SparkListener): Unit = {
    val fileSystem = eventLog.getFileSystem(conf)
    def refuse(cause: Throwable) = throw new IOException(
      s"$eventLog is damaged or is no event log. Name one application's entry in spark.eventLog.dir.",
      cause)
    val log = EventLogFileReader(fileSystem, eventLog).getOrElse(refuse(null))
    val bus = new ReplayListenerBus
    bus.addListener(listener)
    for (file <- log.listEventLogFiles.map(_.getPath)) {
      val events =
        try EventLogFileReader.openEventLog(file, fileSystem)
        catch { case unknownCodec: IllegalArgumentException => refuse(unknownCodec) }
      val isWhole =
        try bus.replay(events, file.toString, maybeTruncated = !log.completed)
        finally events.close()
      if (!isWhole && log.completed) refuse(null)
    }
  }
}
