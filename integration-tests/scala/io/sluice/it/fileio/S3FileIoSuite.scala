package io.sluice.it.fileio

import java.util.concurrent.atomic.AtomicReference

import org.apache.iceberg.{BaseTable, DataFiles, TableMetadataParser}
import org.apache.iceberg.spark.Spark3Util
import org.apache.spark.sql.DataFrame

import io.sluice.harness.{Certificate, JsonServer, Proxy, S3Server, TableFormats, Tunnel}
import io.sluice.harness.Proxy._
import io.sluice.it.{Answer, LogCapture, Outcome}
import io.sluice.it.storage.{CloudSuite, StorageSuite}

/** Iceberg's own client for S3, over SeaweedFS. Only the tables' data files are there. */
class S3FileIoSuite extends CloudSuite {
  private lazy val server = new S3Server
  private lazy val warehouse = newPath()
  private val catalogs = Iterator.from(0).map("catalog" + _)

  private def catalog(settings: Map[String, String]): String = {
    val name = catalogs.next()
    TableFormats.icebergCatalog(name, warehouse, settings).foreach { case (key, value) =>
      spark.conf.set(key, value)
    }
    name
  }

  private lazy val direct = catalog(S3Server.fileIoSettings(server.port))

  private def create(name: String, from: String, properties: String = ""): Unit =
    spark.sql(s"""create table $direct.db.$name using iceberg
      |tblproperties ('write.data.path'='s3://tables/$name a+b%' $properties)
      |as select * from parquet.`$from`""".stripMargin): Unit

  private lazy val table = {
    create(
      "t",
      local,
      ", 'write.delete.mode'='merge-on-read', 'write.parquet.row-group-size-bytes'='500000'")
    spark.sql(s"delete from $direct.db.t where id % 1000 = 3")
    "db.t"
  }

  private def through[T](proxy: Proxy, more: (String, String)*)(body: (Proxy, String) => T): T =
    try body(proxy, catalog(S3Server.fileIoSettings(proxy.port) ++ more))
    finally proxy.close()

  private def ours(fetches: String)(query: => DataFrame): Answer = {
    val (answer, count) = takenOverWithCounts(query)
    assert(Seq(NativeFetches, HadoopFetches).filter(count(_) > 0) == Seq(fetches), answer.plan)
    answer
  }

  private def own(sql: String) = answered(Outcome.of(spark.sql(sql)))

  private def checksum(catalog: String) = queries.head.replace("from t", s"from $catalog.$table")

  private val Unknown = "s3.some-future-option" -> "x"

  for ((fetches, more) <- Seq(NativeFetches -> Nil, HadoopFetches -> Seq(Unknown))) {
    test(s"the queries agree with Iceberg's reader, with $fetches") {
      through(new Proxy(server.port), more: _*) { (_, catalog) =>
        for (sql <- queries.map(_.replace("from t", s"from $catalog.$table")))
          assertSame(ours(fetches)(spark.sql(sql)), own(sql))
      }
    }

    test(s"little more than is needed, with $fetches") {
      val name = s"wide${more.size}"
      spark.sql(s"create table $direct.db.$name (id long, a long, b long, c long) using iceberg")
      val wide = Spark3Util.loadIcebergTable(spark, s"$direct.db.$name")
      val file = wide.io.newOutputFile(s"s3://tables/$name/wide.parquet")
      val out = file.create()
      try org.apache.commons.io.FileUtils.copyFile(wideFile, out)
      finally out.close()
      val entry =
        DataFiles.builder(wide.spec).withInputFile(file.toInputFile).withRecordCount(2000000)
      wide.newAppend().appendFile(entry.build()).commit()
      through(new Proxy(server.port), more: _*) { (proxy, catalog) =>
        val data = spark.read.option("split-size", 1L << 30).table(s"$catalog.db.$name")
        checkBounded(proxy, data, mostHeads = 0)
      }
    }

    test(s"a missing file is the same error as Iceberg's, with $fetches") {
      val name = s"missing${more.size}"
      create(name, largeFile.getPath)
      val io = Spark3Util.loadIcebergTable(spark, s"$direct.db.$name").io
      spark.sql(s"select file_path from $direct.db.$name.files").collect().foreach { row =>
        io.deleteFile(row.getString(0))
      }
      through(new Proxy(server.port), more: _*) { (_, catalog) =>
        val refusal = refused(withTakeover(Outcome.of(spark.table(s"$catalog.db.$name"))))
        assertMentions(refusal.messages, "NotFoundException", "Location does not exist")
      }
    }
  }

  test("a range that the native client cannot get goes to the FileIO, which keeps no connection") {
    through(new Proxy(server.port), "http-client.apache.max-connections" -> "2") {
      (proxy, catalog) =>
        val expected = own(checksum(direct))
        def isSpoiled(head: String) =
          isFromNativeClient(head) && head.toLowerCase.contains("if-match")
        proxy.fate = head => if (isSpoiled(head)) Refuse(503) else Pass
        withConf("spark.sluice.storage.retries" -> 0, "spark.sluice.memory" -> "1m")(
          assertSame(withTakeover(own(checksum(catalog))), expected))
        assert(proxy.requests.exists(isSpoiled) && proxy.requests.count(!isFromNativeClient(_)) > 4)
    }
  }

  test("EXPLAIN gives the route and its reason") {
    for ((setting, shown) <- Seq(
        ("s3.acceleration-enabled" -> "false") -> "native client",
        ("s3.sse.type" -> "s3") -> "native client",
        Unknown -> "the FileIO, because s3.some-future-option is set",
        ("s3.dualstack-enabled" -> "true") -> "the FileIO, because s3.dualstack-enabled is set"))
      through(new Proxy(server.port), setting) { (_, catalog) =>
        val plan = withTakeover(spark.sql(checksum(catalog)).queryExecution.toString)
        assertMentions(plan, s"Sluice via $shown")
      }
  }

  test("a catalog's credentials that expire in mid-scan, over TLS and through a proxy") {
    val expected = own(s"select * from $direct.$table")
    val metadata = Spark3Util
      .loadIcebergTable(spark, s"$direct.$table")
      .asInstanceOf[BaseTable]
      .operations
      .current
    val (first, second) =
      ((S3Server.AccessKey, S3Server.SecretKey), (S3Server.LaterAccessKey, S3Server.LaterSecretKey))
    val keys = new AtomicReference(first)
    def credentials = s""""storage-credentials": [{"prefix": "s3://tables", "config": {
      |"s3.access-key-id": "${keys.get._1}", "s3.secret-access-key": "${keys.get._2}",
      |"s3.session-token": "", "s3.session-token-expires-at-ms": "${System.currentTimeMillis + 1000}"}}]""".stripMargin
    val rest = new JsonServer({
      case "/v1/config" => """{"defaults": {}, "overrides": {}}"""
      case "/credentials" => s"{$credentials}"
      case _ =>
        s"""{"metadata-location": "${metadata.metadataFileLocation}", $credentials,
          |"metadata": ${TableMetadataParser.toJson(metadata)},
          |"config": {"client.refresh-credentials-endpoint": "credentials"}}""".stripMargin
    })
    val proxy = new Proxy(server.port, certificate = Some(Certificate.Valid))
    val name = catalog(
      S3Server.fileIoSettings(0) -- Seq("s3.access-key-id", "s3.secret-access-key") ++ Map(
        "type" -> "rest",
        "uri" -> rest.address,
        "rest-metrics-reporting-enabled" -> "false",
        "s3.endpoint" -> s"https://${Tunnel.Target}",
        "http-client.proxy-endpoint" -> s"http://127.0.0.1:${new Tunnel(proxy.port).port}"))
    val data = StorageSuite.withMidway(spark.table(s"$name.$table")) {
      proxy.forget()
      keys.set(second)
      Thread.sleep(1100)
      proxy.fate = head => if (head.contains(first._1)) Refuse(400, "ExpiredToken") else Pass
    }
    val (answer, log) =
      LogCapture("io.sluice")(withConf("spark.sluice.memory" -> "1m")(ours(NativeFetches)(data)))
    assertSame(answer, expected)
    assert(proxy.requests.exists(head => isFromNativeClient(head) && head.contains(second._1)))
    assert(!Seq(first._2, second._2).exists((log + answer.plan).contains(_)))
    Seq(rest, proxy).foreach(_.close())
  }
}
