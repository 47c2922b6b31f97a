package io.sluice.bench

import java.io.File
import java.nio.file.Files

import scala.collection.mutable

import io.sluice.harness.{Proxy, S3Server, TableFormats}

/** The benchmark's tables on SeaweedFS, which is started when first needed. */
final class OverS3(stopwatch: Stopwatch, tables: Tables, rounds: Rounds) {
  private lazy val server = new S3Server
  private lazy val proxy = new Proxy(server.port)
  private lazy val warehouse = Files.createTempDirectory("sluice-bench").toString
  private val copies = mutable.Map.empty[String, String]

  /** Runs contests through a proxy that is so slow. */
  def apply(delayMillis: Long, bytesPerSecond: Double)(run: Contest => Unit): Unit = {
    proxy.delayMillis = delayMillis
    proxy.bytesPerSecond = bytesPerSecond
    val settings = S3Server.settings(proxy.port) ++ icebergCatalog("s3", proxy.port)
    // Every run is timed as the first query of its files.
    stopwatch.withSettings(settings + ("spark.sluice.disable" -> "cache")) {
      val traffic = () => (proxy.requests.size.toLong, proxy.bytes.get)
      run(new Contest(stopwatch, path, rounds, traffic))
    }
  }

  private def path(table: String) = copies.getOrElseUpdate(
    table,
    if (table.startsWith("iceberg_")) inIceberg(table.stripPrefix("iceberg_"))
    else server.upload(new File(tables.path(table)), table))

  private def icebergCatalog(name: String, port: Int) =
    TableFormats.icebergCatalog(name, warehouse, S3Server.fileIoSettings(port))

  /** Its data files are on S3, and the rest is local. */
  private def inIceberg(rows: String): String = {
    stopwatch.withSettings(icebergCatalog("direct", server.port)) {
      stopwatch.spark.sql(s"""create table direct.db.$rows using iceberg
        |tblproperties ('write.data.path'='s3://${S3Server.Bucket}/iceberg')
        |as select * from parquet.`${tables.path(rows)}`""".stripMargin)
    }
    s"s3.db.$rows"
  }
}
