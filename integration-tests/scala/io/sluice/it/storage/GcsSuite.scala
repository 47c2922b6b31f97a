package io.sluice.it.storage

import java.net.URI

import org.apache.commons.lang3.reflect.{FieldUtils, MethodUtils}
import org.apache.hadoop.fs.FileSystem

import io.sluice.harness.{Certificate, GcsServer, Proxy, Tunnel}
import io.sluice.harness.Proxy._

/** Against fake-gcs-server. The proxy before it refuses a request that has no valid token. */
class GcsSuite extends CloudSuite {
  private lazy val server = new GcsServer
  private lazy val table = {
    dataFiles(local).foreach(file => server.upload(file, s"table/${file.getName}"))
    "gs://tables/table"
  }

  private val Googles = "com.google.cloud.hadoop.fs.gcs.GoogleHadoopFileSystem"
  private val Hadoops = "org.apache.hadoop.fs.gs.GoogleHadoopFileSystem"

  /** With the project and the kind of credentials named, no client asks a metadata service. */
  private def withGcs(connector: String, proxy: Proxy, root: String, more: (String, Any)*)(
      body: Proxy => Unit): Unit = {
    // Google's cannot parse that Hadoop's defaults, and the two cannot share a JVM.
    assume((connector == Hadoops) == sparkIsAtLeast("4.2"), "Hadoop has its own from 3.5 on")
    val settings = Seq[(String, Any)](
      "fs.gs.impl" -> connector,
      "fs.gs.project.id" -> "tests",
      "fs.gs.storage.root.url" -> s"$root/",
      "fs.gs.http.max.retry" -> 1,
      "fs.gs.token.server.url" -> Tokens.address,
      "fs.gs.auth.type" -> "USER_CREDENTIALS",
      "fs.gs.auth.client.id" -> "tests",
      "fs.gs.auth.client.secret" -> "secret",
      "fs.gs.auth.refresh.token" -> "token")
    proxy.fate = head => if (Tokens.isValidIn(head)) Pass else Refuse(401)
    withConf(settings ++ more: _*) {
      val fileSystem = FileSystem.get(URI.create("gs://tables"), spark.sessionState.newHadoopConf())
      try {
        if (connector == Hadoops) redirect(fileSystem, root)
        body(proxy)
      } finally {
        fileSystem.close()
        proxy.close()
      }
    }
  }

  /** Hadoop's connector has no setting for its server. It has made no request yet. */
  private def redirect(fileSystem: FileSystem, root: String): Unit = {
    def call(target: AnyRef, method: String, arguments: AnyRef*) =
      MethodUtils.invokeMethod(target, true, method, arguments: _*)
    val client = FieldUtils.readField(call(fileSystem, "getGcsFs"), "gcs", true)
    val options = call(FieldUtils.readField(client, "storage", true), "getOptions")
    val builder = MethodUtils.invokeMethod(call(options, "toBuilder"), "setHost", root)
    val storage = MethodUtils.invokeMethod(MethodUtils.invokeMethod(builder, "build"), "getService")
    FieldUtils.writeField(client, "storage", storage, true)
  }

  private def plainly(connector: String, more: (String, Any)*)(body: Proxy => Unit): Unit = {
    val proxy = new Proxy(server.port)
    withGcs(connector, proxy, s"http://localhost:${proxy.port}", more: _*)(body)
  }

  for ((name, connector) <- Seq("Google's" -> Googles, "Hadoop's" -> Hadoops)) {
    for ((fetches, more) <- Seq(
        NativeFetches -> Nil,
        HadoopFetches -> Seq("fs.gs.some.future.option" -> "x"))) {
      def routed(body: Proxy => Unit) = plainly(connector, more: _*)(body)

      test(s"$name connector: the queries agree with Spark, with $fetches")(routed(_ =>
        checkQueries(table, fetches)))

      test(s"$name connector: odd names, with $fetches")(routed(_ =>
        checkOddNames("gs://tables", fetches)(server.upload(_, _): Unit)))

      test(s"$name connector: little more than is needed, with $fetches") {
        val path = server.upload(wideFile, "wide.parquet")
        routed(checkBounded(_, spark.read.parquet(path)))
      }

      test(s"$name connector: a file replaced during a read is an error, with $fetches") {
        val path = server.upload(largeFile, "replaced.parquet")
        routed(_ =>
          assertReplaced(
            replacedMidway(path)(server.upload(lookalike, "replaced.parquet"): Unit),
            path))
      }
    }

    test(s"$name connector: a range that the native client cannot get goes to Hadoop") {
      plainly(connector, "spark.sluice.storage.retries" -> 0, "spark.sluice.disable" -> "cache") {
        proxy =>
          proxy.fate = head => if (head.toLowerCase.contains("if-match")) Refuse(503) else Pass
          val answer = check(over(table, queries.head))
          assert(answer.metric(NativeFetches) > 0 && answer.metric(HadoopFetches) > 0): Unit
      }
    }
  }

  // Google's connector trusts only Google's authorities.
  test("Google's connector: tokens that expire in mid-scan") {
    val path = server.upload(largeFile, "expiring.parquet")
    plainly(Googles)(checkChangeMidway(_, path)(Tokens.awaitExpiry()): Unit)
  }

  test("Hadoop's connector: tokens that expire in mid-scan, over TLS and through a proxy") {
    val path = server.upload(largeFile, "expiring.parquet")
    val proxy = new Proxy(server.port, certificate = Some(Certificate.Valid))
    withProperties(jvmProxy(new Tunnel(proxy.port).port, "https"): _*)(
      withGcs(Hadoops, proxy, s"https://${Tunnel.Target}")(
        checkChangeMidway(_, path)(Tokens.awaitExpiry()): Unit))
  }
}
