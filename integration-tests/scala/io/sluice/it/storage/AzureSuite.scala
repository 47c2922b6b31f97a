package io.sluice.it.storage

import java.net.{Socket, URI}
import java.util.Base64

import org.apache.hadoop.fs.FileSystem

import io.sluice.harness.Program

/** Against Azurite, which has only the blob protocol. */
class AzureSuite extends StorageSuite {
  // ABFS finds no account in the name of a blob host, and so gives an emulator this one.
  private val (account, host) = ("null", "null.blob.localhost")
  private val key =
    Base64.getEncoder.encodeToString("the account key of the tests".getBytes("UTF-8"))
  private val root = s"abfs://tables@$host"

  private lazy val settings = {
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
      "--silent")
    new Program(_ => Seq("env", s"AZURITE_ACCOUNTS=$account:$key", azurite) ++ options)
      .await(new Socket("127.0.0.1", port).close())
    Seq[(String, Any)](
      s"fs.azure.account.key.$host" -> key,
      "fs.azure.abfs.endpoint" -> s"127.0.0.1:$port",
      "fs.azure.always.use.https" -> false,
      // The default client of Hadoop 3.5 cannot do without TLS.
      "fs.azure.networking.library" -> "JDK_HTTP_URL_CONNECTION",
      "fs.azure.account.hns.enabled" -> false,
      "fs.azure.io.retry.max.retries" -> 1,
      "fs.azure.createRemoteFileSystemDuringInitialization" -> true)
  }

  private def withAzure(more: (String, Any)*)(body: FileSystem => Unit): Unit = {
    assume(sparkIsAtLeast("4.1"), "ABFS speaks the blob protocol from Hadoop 3.4.2 on")
    withConf(settings ++ more: _*) {
      val fileSystem = FileSystem.get(URI.create(root), spark.sessionState.newHadoopConf())
      try body(fileSystem)
      finally fileSystem.close()
    }
  }

  for ((fetches, more) <- Seq(
      NativeFetches -> Nil,
      HadoopFetches -> Seq("fs.azure.some.future.option" -> "x"))) {
    test(s"the queries agree with Spark, with $fetches") {
      withAzure(more: _*) { azure =>
        dataFiles(local).foreach(file => copy(file, azure, s"$root/table/${file.getName}"))
        checkQueries(s"$root/table", fetches)
      }
    }

    test(s"odd names, with $fetches")(withAzure(more: _*)(checkOddNames(_, root, fetches)))

    test(s"a file replaced during a read is an error, with $fetches") {
      withAzure(more: _*) { azure =>
        val path = s"$root/replaced.parquet"
        copy(largeFile, azure, path)
        assertReplaced(replacedMidway(path)(copy(lookalike, azure, path)), path)
      }
    }
  }
}
