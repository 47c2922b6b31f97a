package io.sluice.it.storage

import java.io.{File, FileOutputStream}
import java.net.{Socket, URI}
import java.util.Base64

import org.apache.hadoop.fs.FileSystem

import io.sluice.harness.{Certificate, Program, Proxy, Tunnel}

/** Against Azurite, over TLS. It has only the blob protocol. */
class AzureSuite extends CloudSuite {
  // ABFS finds no account in the name of a blob host, and so gives an emulator this one.
  private val (account, host) = ("null", "null.blob.localhost")
  private val key =
    Base64.getEncoder.encodeToString("the account key of the tests".getBytes("UTF-8"))
  private val root = s"abfs://tables@$host"

  private lazy val port = {
    val azurite = Program.installed("azurite", "node_modules/.bin/azurite-blob") { home =>
      Seq(
        "npm",
        "install",
        "--silent",
        "--no-audit",
        "--no-fund",
        "--prefix",
        home.getPath,
        "azurite@3.35.0")
    }
    val port = Program.freePorts(1).head
    val options = Seq(
      "--blobHost",
      "127.0.0.1",
      "--blobPort",
      port.toString,
      "--disableTelemetry",
      "--skipApiVersionCheck",
      "--loose",
      "--oauth",
      "basic",
      "--silent")
    new Program({ directory =>
      val keys = new File(directory, "keys.pfx")
      val out = new FileOutputStream(keys)
      try Certificate.Valid.keyStore.store(out, Certificate.Password.toCharArray)
      finally out.close()
      Seq("env", s"AZURITE_ACCOUNTS=$account:$key", azurite) ++ options ++
        Seq("--cert", keys.getPath, "--pwd", Certificate.Password)
    }).await(new Socket("127.0.0.1", port).close())
    port
  }

  private def settings(port: Int) = Map[String, Any](
    s"fs.azure.account.key.$host" -> key,
    "fs.azure.abfs.endpoint" -> s"localhost:$port",
    "fs.azure.account.hns.enabled" -> false,
    "fs.azure.io.retry.max.retries" -> 1)

  /** Straight to the server, and not the instance that Spark shares. */
  private lazy val azure = {
    assume(sparkIsAtLeast("4.1"), "ABFS speaks the blob protocol from Hadoop 3.4.2 on")
    val conf = spark.sessionState.newHadoopConf()
    settings(port).foreach { case (key, value) => conf.set(key, value.toString) }
    conf.setBoolean("fs.azure.createRemoteFileSystemDuringInitialization", true)
    FileSystem.newInstance(URI.create(root), conf)
  }

  private def upload(file: File, name: String) = {
    copy(file, azure, s"$root/$name")
    s"$root/$name"
  }

  private def newProxy() =
    new Proxy(port, certificate = Some(Certificate.Valid), serverUsesTls = true)

  private def behind(proxy: Proxy, more: (String, Any)*)(body: Proxy => Unit): Unit =
    withConf((settings(proxy.port) ++ more).toSeq: _*) {
      val fileSystem = FileSystem.get(URI.create(root), spark.sessionState.newHadoopConf())
      try body(proxy)
      finally {
        fileSystem.close()
        proxy.close()
      }
    }

  for ((fetches, more) <- Seq(
      NativeFetches -> Nil,
      HadoopFetches -> Seq("fs.azure.some.future.option" -> "x"))) {
    def routed(body: Proxy => Unit) = behind(newProxy(), more: _*)(body)

    test(s"the queries agree with Spark, with $fetches") {
      dataFiles(local).foreach(file => upload(file, s"table/${file.getName}"))
      routed(_ => checkQueries(s"$root/table", fetches))
    }

    test(s"odd names, with $fetches") {
      val fileSystem = azure
      routed(_ => checkOddNames(fileSystem, root, fetches))
    }

    test(s"little more than is needed, with $fetches") {
      val path = upload(wideFile, "wide.parquet")
      // For one status ABFS asks twice, since a name could also be a directory's.
      routed(checkBounded(_, spark.read.parquet(path), mostHeads = 2))
    }

    test(s"a file replaced during a read is an error, with $fetches") {
      val path = upload(largeFile, "replaced.parquet")
      routed(_ =>
        assertReplaced(replacedMidway(path)(upload(lookalike, "replaced.parquet"): Unit), path))
    }
  }

  test("tokens that expire in mid-scan, through a proxy") {
    val (path, proxy) = (upload(largeFile, "expiring.parquet"), newProxy())
    val oauth = Seq[(String, Any)](
      "fs.azure.abfs.endpoint" -> Tunnel.Target,
      "fs.azure.networking.library" -> "JDK_HTTP_URL_CONNECTION",
      "fs.azure.account.auth.type" -> "OAuth",
      "fs.azure.account.oauth.provider.type" -> "org.apache.hadoop.fs.azurebfs.oauth2.ClientCredsTokenProvider",
      "fs.azure.account.oauth2.client.endpoint" -> Tokens.address,
      "fs.azure.account.oauth2.client.id" -> "tests",
      "fs.azure.account.oauth2.client.secret" -> "secret")
    withProperties(jvmProxy(new Tunnel(proxy.port).port, "https"): _*)(behind(proxy, oauth: _*) {
      _ =>
        checkChangeMidway(proxy, path)(Tokens.awaitExpiry())
        assert(proxy.requests.forall(_.contains("Bearer "))): Unit
    })
  }
}
