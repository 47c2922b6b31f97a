package io.sluice.it.matrix

import java.io.{File, IOException}

import scala.collection.JavaConverters._

import org.apache.commons.io.FileUtils
import org.apache.hadoop.fs.Path
import org.apache.hadoop.security.UserGroupInformation
import org.apache.spark.TaskContext
import org.apache.spark.sluice.StageCounters

import io.sluice.it.{ElsewhereFileSystem, Outcome}
import io.sluice.it.storage.StorageSuite

class CustomSchemeSuite extends StorageSuite {
  private def table = s"elsewhere://$local"

  test("the queries agree with Spark")(checkQueries(table, HadoopFetches))

  test("odd names") {
    val root = s"elsewhere://${newPath()}"
    checkOddNames(
      new Path(root).getFileSystem(spark.sessionState.newHadoopConf()),
      root,
      HadoopFetches)
  }

  test("local and remote paths in one scan, and local ones through Hadoop") {
    val answer = check(_.option("recursiveFileLookup", true).load(local, table).select("id"))
    assertMentions(
      answer.plan.toString,
      "Storage: Hadoop, because the file system is io.sluice.it.Elsewhere")
    withConf("spark.sluice.storage.route" -> "hadoop")(
      assertRoute(check(_.load(local).select("k")), HadoopFetches))
  }

  test(
    "takeover opens a task's later files before it has read the first, and loses nothing by it") {
    def data = spark.read.schema(Schema).parquet(table)
    val opened = new java.util.concurrent.CountDownLatch(3)
    ElsewhereFileSystem.watching { _ =>
      opened.countDown()
      assert(
        opened.await(1, java.util.concurrent.TimeUnit.MINUTES),
        "the files were opened one by one")
    }(withConf("spark.sql.files.minPartitionNum" -> 1)(
      natively(withTakeover(data.select("id").collect()))))
    for (setting <- Seq("spark.sql.adaptive.enabled", "spark.sql.codegen.wholeStage"))
      withConf(setting -> false) {
        checkTakeover(
          data.as("a").join(data.where("k = 1").as("b"), "id").select("a.k", "b.s.list"))
      }
    checkTakeover(spark.read.schema(Schema).parquet(table, table).select("id"))
    val (_, counters) =
      StageCounters.during(spark.sparkContext)(withTakeover(data.limit(1).collect()))
    assert(counters("Sluice: splits read natively") == 1)
  }

  test("fetches run as the task, on threads that do not keep the JVM alive") {
    val seen = new java.util.concurrent.ConcurrentLinkedQueue[(Boolean, Boolean, String)]
    ElsewhereFileSystem.watching { _ =>
      seen.add(
        (
          Thread.currentThread.isDaemon,
          TaskContext.get() != null,
          UserGroupInformation.getCurrentUser.getUserName)): Unit
    }(native(over(table, queries.head)))
    assert(seen.asScala.toSet == Set((true, true, UserGroupInformation.getCurrentUser.getUserName)))
  }

  test("an exception comes back as itself, but never passes for corruption") {
    def failing(failure: Throwable, ignores: Boolean) =
      ElsewhereFileSystem.watching(_ => throw failure) {
        withConf(
          "spark.sluice.storage.retries" -> 1,
          "spark.sql.files.ignoreCorruptFiles" -> ignores) {
          Seq(
            viaSluice(over(table, queries.head)),
            withTakeover(Outcome.of(over(table, queries.head)(spark.read)))).map(refused)
        }
      }
    val failures = Seq(
      new IllegalStateException("odd"),
      new java.net.SocketTimeoutException("odd"),
      new java.nio.file.AccessDeniedException("odd"))
    for (failure <- failures; ignores <- Seq(false, true); refusal <- failing(failure, ignores)) {
      assert(Outcome.causes(refusal.error).exists(_.getClass == failure.getClass), refusal.messages)
      assert(
        refusal.conditions.contains("SLUICE_STORAGE_FAILED") == (ignores || failure == failures(1)))
    }
  }

  test("a file system that cannot be made on an executor does not pass for corruption") {
    val data =
      spark.read.format("sluice").option("ignoreCorruptFiles", true).schema(Schema).load(table)
    withConf(
      "fs.elsewhere.impl" -> classOf[DriverOnlyFileSystem].getName,
      "fs.elsewhere.impl.disable.cache" -> true) {
      assertMentions(
        refused(Outcome.of(data)).messages,
        "SLUICE_STORAGE_FAILED",
        local,
        "no credentials here")
    }
  }

  test("a failure that passes is retried") {
    val count = new java.util.concurrent.atomic.AtomicInteger
    val answer = ElsewhereFileSystem.watching(_ =>
      if (count.incrementAndGet() % 3 == 1) throw new IOException("busy")) {
      native(over(table, queries.head))
    }
    assertSame(answer, answered(viaSpark(over(table, queries.head))))
  }

  test("a file overwritten during a read is an error") {
    val file = new File(newPath())
    FileUtils.copyFile(largeFile, file)
    file.setLastModified(1000000000000L)
    val path = s"elsewhere://$file"
    assertReplaced(replacedMidway(path)(FileUtils.copyFile(lookalike, file)), path)
  }

  test("a footer is cached only once its modification time could not come again") {
    val file = dataFiles(write("select id from range(10)")).head
    def cachedFooters =
      Seq(1, 2).map(_ => check(_.load(s"elsewhere://$file")).metric("footers from the cache"))
    assert(cachedFooters == Seq(0, 0))
    file.setLastModified(1000000000000L)
    assert(cachedFooters == Seq(0, 1))
  }

  test("a damaged remote file is skipped or refused as Spark does it") {
    val path = write("select id from range(10)")
    FileUtils.write(new File(path, "damaged.parquet"), "not Parquet at all", "UTF-8")
    checkRefusal(_.schema("id long").load(s"elsewhere://$path"))
    check(_.schema("id long").option("ignoreCorruptFiles", true).load(s"elsewhere://$path"))
  }
}

class DriverOnlyFileSystem extends ElsewhereFileSystem {
  if (TaskContext.get() != null) throw new IOException("no credentials here")
}
