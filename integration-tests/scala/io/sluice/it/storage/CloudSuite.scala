package io.sluice.it.storage

import java.io.File

import org.apache.spark.sql.DataFrame

import io.sluice.harness.Proxy
import io.sluice.it.{Answer, Outcome}

/** What is judged by the log of the proxy that stands before a cloud's server. */
abstract class CloudSuite extends StorageSuite {

  /** Three row groups of four columns that do not compress. */
  protected lazy val wideFile: File = dataFiles(
    write(
      "select id, xxhash64(id, 1) a, xxhash64(id, 2) b, xxhash64(id, 3) c from range(0, 2000000, 1, 1)",
      options = Map("parquet.block.size" -> "20000000"))).head

  protected def chunkBytes(file: File, columns: String*): Long =
    columnChunks(file)
      .filter(chunk => columns.contains(chunk.getPath.toArray.head))
      .map(_.getTotalSize)
      .sum

  /** `table` has `wideFile` alone, under a name that ends in `wide.parquet`. */
  protected def checkBounded(proxy: Proxy, table: DataFrame, mostHeads: Int = 1): Unit = {
    val needed = chunkBytes(wideFile, "a", "c")
    def query(data: DataFrame) = data.selectExpr("bit_xor(a ^ c)")
    proxy.forget()
    val oneSplit =
      Seq[(String, Any)]("spark.sql.files.minPartitionNum" -> 1, "spark.sluice.disable" -> "cache")
    val answer = withConf(oneSplit: _*)(withTakeover(answered(Outcome.of(query(table)))))
    assertMentions(answer.plan.toString, "Sluice via")
    val (bytes, requests) = (proxy.bytes.get, proxy.requests.filter(_.contains("wide")))
    info(f"${bytes.toDouble / needed}%.3f times the bytes, in ${requests.size} requests")
    // A connector may have kept the file's end from inferring the schema.
    assert(needed * 0.95 <= bytes && bytes <= needed * 1.1 && proxy.aborts.get == 0)
    val (ranged, others) = requests.partition(_.matches("""(?is).*range: bytes=\d+-\d+\r.*"""))
    assert(others.size <= mostHeads && ranged.size <= needed / (1 << 20))
    assertSame(answer, answered(viaSpark(reader => query(reader.load(wideFile.getPath))))): Unit
  }

  /** The log must show that the native client, and nothing else, has fetched the data. */
  protected def assertNative(proxy: Proxy): Unit = {
    val fetches = proxy.requests.filter(_.toLowerCase.contains("range: bytes="))
    assert(fetches.nonEmpty && fetches.forall(Proxy.isFromNativeClient)): Unit
  }

  /** `path` is a copy of `largeFile`. */
  protected def checkChangeMidway(proxy: Proxy, path: String)(change: => Unit): Answer = {
    val expected = answered(viaSpark(_.schema(Schema).load(largeFile.getPath)))
    val answer = answered(replacedMidway(path) { proxy.forget(); change })
    assertNative(proxy)
    assertRoute(answer, NativeFetches)
    assertSame(answer, expected)
  }

  protected def withProperties[T](properties: (String, Any)*)(body: => T): T = {
    properties.foreach { case (key, value) => sys.props(key) = value.toString }
    try body
    finally properties.foreach { case (key, _) => sys.props.remove(key) }
  }

  /** The JDK's own HTTP client leaves out loopback unless it is told otherwise. */
  protected def jvmProxy(port: Int, schemes: String*): Seq[(String, Any)] =
    ("http.nonProxyHosts" -> "") +: schemes.flatMap(scheme =>
      Seq[(String, Any)](s"$scheme.proxyHost" -> "127.0.0.1", s"$scheme.proxyPort" -> port))
}
