package io.sluice.it.storage

import java.io.File
import java.util.concurrent.atomic.AtomicInteger

import scala.concurrent.{Await, Future}
import scala.concurrent.ExecutionContext.Implicits.global
import scala.concurrent.duration._

import org.apache.hadoop.fs.Path
import org.scalatest.concurrent.Eventually.{eventually, interval, timeout}

import io.sluice.it.{LogCapture, Outcome}
import io.sluice.harness.{Proxy, S3Server}
import io.sluice.harness.Proxy._

class S3Suite extends S3aSuite {
  private def isForData(head: String) =
    head.startsWith("GET") && head.takeWhile(_ != '\r').matches("[^?]*\\.parquet[ ?].*")

  private def onData(proxy: Proxy)(fate: String => Fate): Unit =
    proxy.fate = head => if (isForData(head)) fate(head) else Pass

  for ((route, fetches) <- Seq("native" -> NativeFetches, "hadoop" -> HadoopFetches)) {
    def routed[T](settings: (String, Any)*)(body: Proxy => T) =
      withS3((Route -> route) +: settings: _*)(body)

    test(s"$route: the queries agree with Spark")(routed()(_ => checkQueries(table, fetches)))

    test(s"$route: odd names")(routed()(_ =>
      checkOddNames(server.fileSystem, S3Server.Root, fetches)))

    test(s"$route: with one request in ten failing, cut short or stalled, the answers are right") {
      val faults =
        Seq(Refuse(503), CutAfter(2000), Drop, Refuse(500), CutAfter(9000), Refuse(429), Stall)
      val count = new AtomicInteger
      // From Hadoop 3.5 on a retry joins the stalled request, so S3A's own limit must be short too.
      val limits = Seq(
        "spark.sluice.storage.timeout" -> "2s",
        "fs.s3a.connection.request.timeout" -> "15s",
        "spark.sluice.memory" -> "4m")
      // Each round has a new file system, because S3A keeps what it has read from Hadoop 3.5 on.
      while (count.get < 20 * faults.size) {
        routed(limits: _*) { proxy =>
          onData(proxy) { _ =>
            val number = count.incrementAndGet()
            if (number % 10 == 0) faults(number / 10 % faults.size) else Pass
          }
          assertSame(native(over(table, checksum)), expected)
        }
      }
    }

    test(s"$route: with the server gone, the error names the path, even under ignoreCorruptFiles") {
      routed("spark.sluice.storage.retries" -> 1, "spark.sql.files.ignoreCorruptFiles" -> true) {
        proxy =>
          val frames = Seq("sluice", "parquet").map(spark.read.format(_).schema(Schema).load(table))
          proxy.close()
          for (frame <- frames) {
            val refusal = refused(withTakeover(Outcome.of(frame)))
            assert(refusal.conditions.contains("SLUICE_STORAGE_FAILED"))
            assertMentions(refusal.messages, s"$table/part-", "refused")
          }
      }
    }

    test(s"$route: a 403 is not retried, is never corruption, and shows no secret") {
      routed("spark.sql.files.ignoreCorruptFiles" -> true) { proxy =>
        val file = s"$table/${dataFiles(local).minBy(_.length).getName}"
        val asked = new AtomicInteger
        onData(proxy) { head =>
          asked.incrementAndGet()
          Refuse(
            403,
            s"<Error><Code>AccessDenied</Code><Request>${head.filter(_ >= ' ')}</Request></Error>")
        }
        val (refusal, log) =
          LogCapture("io.sluice")(refused(viaSluice(_.schema(Schema).load(file))))
        assert(refusal.conditions == Seq("SLUICE_STORAGE_FAILED"))
        assertMentions(refusal.messages, file, "403")
        assert(asked.get <= 4, "a cached footer is tried first, and S3A may fetch a footer too")
        assert(
          !Seq(S3Server.AccessKey, S3Server.SecretKey).exists((refusal.messages + log).contains(_)))
      }
    }

    test(s"$route: a file replaced during a read is an error") {
      val path = server.upload(largeFile, s"replaced-$route.parquet")
      routed()(_ =>
        assertReplaced(
          replacedMidway(path)(server.upload(lookalike, s"replaced-$route.parquet"): Unit),
          path))
    }

    test(s"$route: a file deleted since the listing is missing, although its footer is cached") {
      val path = server.upload(largeFile, s"deleted-$route/a.parquet")
      routed() { _ =>
        def count(ignores: Boolean) = spark.read
          .format("sluice")
          .option("ignoreMissingFiles", ignores)
          .load(path)
          .selectExpr("count(*)")
        val (strict, lenient) = (count(false), count(true))
        assert(
          Seq(1, 2)
            .map(_ => answered(Outcome.of(count(false))).metric("footers from the cache"))
            .last > 0)
        server.fileSystem.delete(new Path(path), false)
        assertMentions(refused(Outcome.of(strict)).messages, "FileNotFoundException", path)
        assert(answered(Outcome.of(lenient)).rows == Seq("{0}"))
      }
    }

    test(s"$route: a killed task stops while its requests hang") {
      routed() { proxy =>
        val data = spark.read.format("sluice").schema(Schema).load(table)
        onData(proxy)(_ => Stall)
        val query = Future(Outcome.of(data))
        eventually(timeout(1.minute), interval(20.millis))(assert(proxy.stalled.get > 0))
        spark.sparkContext.cancelAllJobs()
        assertMentions(refused(Await.result(query, 1.minute)).messages, "cancel")
        // Well before the 30 seconds after which the requests would be given up anyway.
        eventually(timeout(10.seconds), interval(20.millis)) {
          val threads =
            Thread.getAllStackTraces.values.toArray(Array.empty[Array[StackTraceElement]])
          assert(!threads.exists(_.exists(_.getClassName == "io.sluice.spark.jni.Native")))
          // Nothing can wake S3A from a read of its socket.
          if (route == "native") assert(proxy.stalled.get == 0)
        }
      }
    }
  }

  test(
    "the native client needs one request for a small file, and fetches a few columns' bytes alone") {
    val small = server.upload(new File(write("select id from range(100)")), "small")
    withS3() { proxy =>
      val asked = new AtomicInteger
      val data = spark.read.format("sluice").load(small)
      proxy.fate = _ => { asked.incrementAndGet(); Pass }
      assert(answered(Outcome.of(data)).rows.size == 100 && asked.get == 1)
      val before = proxy.bytes.get
      native(over(s"$table/${largeFile.getName}", "select bit_xor(id + k) from t"))
      assert(proxy.bytes.get - before < largeFile.length / 5)
    }
  }

  test("the route follows the whole configuration, and EXPLAIN gives the reason and no secret") {
    val bucket = s"fs.s3a.bucket.${S3Server.Bucket}"
    for ((settings, shown) <- Seq[(Seq[(String, Any)], String)](
        Nil -> "native client",
        Seq(
          "fs.s3a.bucket.other.signing-algorithm" -> "x",
          "fs.s3a.threads.max" -> 9) -> "native client",
        Seq(
          "fs.s3a.secret.key" -> "wrong",
          s"$bucket.secret.key" -> S3Server.SecretKey) -> "native client",
        Seq(
          "fs.s3a.some.future.option" -> "x") -> "Hadoop, because fs.s3a.some.future.option is set",
        Seq(s"$bucket.change.detection.mode" -> "client") -> "Hadoop, because fs.s3a.change.detection.mode is set",
        Seq(
          "fs.s3a.impl" -> classOf[
            VendorFileSystem].getName) -> "Hadoop, because the file system is io.sluice"))
      withS3(settings: _*) { _ =>
        val answer = assertSame(native(over(table, checksum)), expected)
        assertRoute(answer, if (shown == "native client") NativeFetches else HadoopFetches)
        val takenOver = withTakeover(over(table, checksum)(spark.read).queryExecution.toString)
        assertMentions(answer.plan.toString + takenOver, s"Storage: $shown", s"Sluice via $shown")
        assert(!(answer.plan.toString + takenOver).contains(S3Server.SecretKey))
      }
  }

  test("a client is not shared with other credentials") {
    withS3(Route -> "native") { proxy =>
      native(over(table, checksum))
      val data = spark.read.format("sluice").schema(Schema).load(table)
      sharedFileSystem.close()
      val wrong = withConf("fs.s3a.secret.key" -> "wrong")(sharedFileSystem)
      try assertMentions(refused(Outcome.of(data)).messages, "403", s"127.0.0.1:${proxy.port}")
      finally wrong.close()
    }
  }

  test("a server that refuses only the native client is read through Hadoop, with a warning") {
    withS3() { proxy =>
      onData(proxy)(head => if (isFromNativeClient(head)) Refuse(301) else Pass)
      val (answer, log) = LogCapture("io.sluice")(native(over(table, checksum)))
      assertSame(answer, expected)
      assertMentions(log, "through Hadoop from now on")
      // The bypass is short at first, and grows each time.
      eventually(timeout(2.minutes))(assertRoute(native(over(table, checksum)), HadoopFetches))
    }
  }

  /** Refuses the native client's requests that `isSpoiled` picks. */
  private def throttle(proxy: Proxy)(isSpoiled: String => Boolean): Unit =
    onData(proxy)(head => if (isFromNativeClient(head) && isSpoiled(head)) Refuse(503) else Pass)

  test("a range that the native client cannot get goes to Hadoop, also after the footer") {
    withS3("spark.sluice.storage.retries" -> 1, "spark.sluice.disable" -> "cache") { proxy =>
      throttle(proxy)(_.toLowerCase.contains("if-match"))
      val answer = assertSame(native(over(table, checksum)), expected)
      assert(answer.metric(NativeFetches) > 0 && answer.metric(HadoopFetches) > 0)
    }
  }

  test("Hadoop does not finish another version of the file than the native client began") {
    val path = server.upload(largeFile, "replaced-between.parquet")
    withS3("spark.sluice.storage.retries" -> 0) { proxy =>
      assertReplaced(
        replacedMidway(path) {
          server.upload(lookalike, "replaced-between.parquet"); throttle(proxy)(_ => true)
        },
        path)
    }
  }

  test("a bucket goes back to the native client once throttling has passed") {
    withS3("spark.sluice.storage.retries" -> 0, "spark.sluice.disable" -> "cache") { proxy =>
      throttle(proxy)(_ => true)
      assert(assertSame(native(over(table, checksum)), expected).metric(HadoopFetches) > 0)
      throttle(proxy)(_ => false)
      eventually(timeout(2.minutes), interval(1.second))(
        assertRoute(native(over(table, checksum)), NativeFetches))
    }
  }

  test("the forced native client tries as often as S3A is set to") {
    val file = s"$table/${dataFiles(local).minBy(_.length).getName}"
    withS3(
      Route -> "native",
      "fs.s3a.retry.throttle.limit" -> 9,
      "fs.s3a.retry.throttle.interval" -> "1ms",
      "fs.s3a.retry.interval" -> "1ms",
      "spark.sluice.disable" -> "cache") { proxy =>
      val asked = new AtomicInteger
      throttle(proxy)(_ => asked.incrementAndGet() <= 9)
      assert(native(_.schema(Schema).load(file)).rows.nonEmpty && asked.get == 10)
    }
  }

  test("a file that has grown or shrunk since the listing is read as it is now") {
    for (rows <- Seq(10, 50000)) withS3() { _ =>
      def upload(rows: Int) =
        server.upload(dataFiles(write(s"select id from range($rows)")).head, "resized.parquet")
      val data = spark.read.format("sluice").load(upload(if (rows == 10) 100000 else 49000))
      upload(rows)
      assert(withConf("spark.sql.files.minPartitionNum" -> 1)(data.count()) == rows)
    }
  }

  for ((name, settings, mostHeads) <- Seq[(String, Seq[(String, Any)], Int)](
      ("the native client", Nil, 0),
      ("S3A", Seq(Route -> "hadoop"), 1),
      ("a wrapper of S3A", Seq("fs.s3a.impl" -> classOf[VendorFileSystem].getName), 1),
      ("a subclass of S3A", Seq("fs.s3a.impl" -> classOf[S3aSubclass].getName), 1),
      (
        "a subclass with its own open",
        Seq("fs.s3a.impl" -> classOf[OpeningS3a].getName, "fs.s3a.input.stream.type" -> "classic"),
        9)))
    test(s"$name fetches little more than is needed, and aborts no stream") {
      val path = server.upload(wideFile, "wide.parquet")
      withS3(settings: _*)(checkBounded(_, spark.read.parquet(path), mostHeads))
    }

  test("the server notices a stream that is aborted") {
    val path = new Path(server.upload(wideFile, "aborted.bin"))
    withS3("fs.s3a.input.stream.type" -> "classic") { proxy =>
      val stream = sharedFileSystem.open(path)
      stream.read()
      stream.close()
      eventually(timeout(10.seconds))(assert(proxy.aborts.get > 0))
    }
  }

  test("a subclass's own open gives the bytes, and a file that is replaced under it is an error") {
    withS3("fs.s3a.impl" -> classOf[OpeningS3a].getName) { _ =>
      checkQueries(table, HadoopFetches)
      OpeningS3a.bytes.set(0)
      native(over(table, checksum))
      // The bytes served are no measure: from Hadoop 3.5 on, S3A's streams prefetch and cache.
      val needed = dataFiles(local).map(chunkBytes(_, "id", "k", "s")).sum
      assert(OpeningS3a.bytes.get >= needed)
      val path = server.upload(largeFile, "replaced-subclass.parquet")
      assertReplaced(
        replacedMidway(path)(server.upload(lookalike, "replaced-subclass.parquet"): Unit),
        path)
    }
  }

  test("its idle streams hold no connections") {
    withS3("fs.s3a.impl" -> classOf[OpeningS3a].getName, "fs.s3a.connection.maximum" -> 4)(_ =>
      withConf("spark.sql.files.minPartitionNum" -> 1)(
        assertSame(native(over(table, checksum)), expected)))
  }

  test("the native client can be forced on a file system that is not S3A, by S3A's settings") {
    withS3(Route -> "native", "fs.s3a.impl" -> classOf[VendorFileSystem].getName)(_ =>
      assertRoute(assertSame(native(over(table, checksum)), expected), NativeFetches))
  }

  test("a schema that only Sluice can infer") {
    val file = new File(fixture("wide_timestamps_plain"))
    withS3(Route -> "native")(_ =>
      assertSame(native(_.load(server.upload(file, "wide.parquet"))), native(_.load(file.getPath))))
  }
}
