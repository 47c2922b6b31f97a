package io.sluice.spark.storage

import scala.util.Try

/** Some connectors report any refusal as a plain IOException, with their SDK's own as its cause. */
private[spark] object HttpStatus {
  private val MostCauses = 16

  def unapply(failure: Throwable): Option[Int] = {
    val causes = Iterator.iterate(failure)(_.getCause).takeWhile(_ != null).take(MostCauses).toSeq
    // The SDKs are not on every class path.
    val statuses = for {
      cause <- causes
      getter <- Seq("statusCode", "getStatusCode")
      status <- Try(cause.getClass.getMethod(getter).invoke(cause)).toOption
    } yield status
    statuses.collectFirst { case status: Integer => status.intValue }
  }
}
