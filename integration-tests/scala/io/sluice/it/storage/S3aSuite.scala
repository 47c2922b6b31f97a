package io.sluice.it.storage

import java.io.File
import java.net.URI

import org.apache.hadoop.fs.FileSystem

import io.sluice.harness.{Proxy, S3Server}
import io.sluice.it.Answer

/** S3A over SeaweedFS. */
abstract class S3aSuite extends CloudSuite {
  protected def server: S3Server = S3aSuite.server
  protected lazy val table: String = server.upload(new File(local), suiteName)
  protected val Route = "spark.sluice.storage.route"
  protected val checksum: String = queries.head
  protected lazy val expected: Answer = answered(viaSpark(over(local, checksum)))

  protected def sharedFileSystem: FileSystem =
    FileSystem.get(URI.create(S3Server.Root), spark.sessionState.newHadoopConf())

  protected def withS3[T](settings: (String, Any)*)(body: Proxy => T): T =
    behind(new Proxy(server.port), settings: _*)(body)

  /** Spark gets a new S3A file system with these settings. A value of None leaves one unset. */
  protected def behind[T](proxy: Proxy, settings: (String, Any)*)(body: Proxy => T): T = {
    // Otherwise S3A's own retries would take minutes.
    val impatient = Map[String, Any](
      "fs.s3a.retry.limit" -> 0,
      "fs.s3a.attempts.maximum" -> 1,
      "fs.s3a.retry.throttle.limit" -> 0)
    withConf(
      (impatient ++ S3Server.settings(proxy.port) ++ settings).filter(_._2 != None).toSeq: _*) {
      val shared = sharedFileSystem
      try body(proxy)
      finally {
        proxy.close()
        shared.close()
      }
    }
  }
}

private object S3aSuite {
  private lazy val server = new S3Server
}
