package io.sluice.spark.plan

import org.apache.spark.sql.internal.SQLConf
import org.slf4j.LoggerFactory

import io.sluice.spark.SluiceUnsupportedException

/** What to do when a scan or a file cannot be read natively. */
private[spark] final case class Fallback(
    isAllowed: Boolean,
    listener: Option[FallbackListener.Inbox]) {

  /** Returns if Spark's reader may take over. Each reason is a warning once per JVM. */
  def permit(unsupported: SluiceUnsupportedException): Unit = {
    if (!isAllowed) throw unsupported
    listener.foreach(_.reports.add(unsupported.reason -> unsupported.file))
    val subject = unsupported.file.getOrElse("a scan")
    val message = s"Sluice leaves $subject to Spark's reader: ${unsupported.reason}"
    if (Fallback.warned.add(unsupported.reason)) Fallback.log.warn(message)
    else Fallback.log.info(message)
  }

  /** The result of `native`, or else the reason for which it is unsupported, if that is permitted. */
  def attempt[T](native: => T): Either[String, T] =
    try Right(native)
    catch {
      case unsupported: SluiceUnsupportedException =>
        permit(unsupported)
        Left(unsupported.reason)
    }
}

private[spark] object Fallback {
  private val log = LoggerFactory.getLogger(classOf[Fallback])
  private val warned = new Seen

  /** A value that is not allowed is an error here, since it may have been meant to ask for errors. */
  def of(conf: SQLConf, options: Map[String, String]): Fallback = {
    val mode = SluiceConf.FallbackMode
    mode.complaint(conf).foreach(complaint => throw new IllegalArgumentException(s"$complaint."))
    Fallback(mode.in(conf).forall(_ == "allow"), FallbackListener.of(options))
  }

  /** For the scans that only `strict` forbids. */
  def unlessStrict(conf: SQLConf): Fallback =
    Fallback(!SluiceConf.FallbackMode.in(conf).contains("strict"), None)
}
