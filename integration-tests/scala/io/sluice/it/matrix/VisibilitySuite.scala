package io.sluice.it.matrix

import java.util.concurrent.atomic.AtomicLong

import org.apache.spark.scheduler.{SparkListener, SparkListenerTaskEnd}
import org.apache.spark.sql.execution.FormattedMode
import org.scalatest.concurrent.Eventually
import org.scalatest.time.{Seconds, Span}

import io.sluice.it.{LogCapture, SluiceSuite}

class VisibilitySuite extends SluiceSuite with Eventually {
  private lazy val path = write(
    "select id, named_struct('a', id * 7, 'b', string(id)) s from range(50000)")

  test("EXPLAIN names the scan and its read schema") {
    val execution = spark.read.format("sluice").load(path).select("s.a").queryExecution
    assertMentions(
      execution.simpleString,
      "SluiceScan",
      "ReadSchema: struct<s:struct<a:bigint>>",
      "Reader: native")
    assertMentions(
      execution.explainString(FormattedMode),
      "Format: sluice",
      "ReadSchema: struct<s:struct<a:bigint>>",
      "Reader: native")
  }

  test("bytes and rows reach the task's input metrics") {
    val frame = spark.read.format("sluice").load(path).select("s.a")
    val (bytes, rows) = (new AtomicLong, new AtomicLong)
    val listener = new SparkListener {
      override def onTaskEnd(task: SparkListenerTaskEnd): Unit =
        if (task.taskMetrics.inputMetrics.recordsRead == 50000 && task.taskType == "ResultTask") {
          bytes.set(task.taskMetrics.inputMetrics.bytesRead)
          rows.set(task.taskMetrics.inputMetrics.recordsRead)
        }
    }
    spark.sparkContext.addSparkListener(listener)
    try {
      val nativeBytes = native(_ => frame).metric("bytes read natively")
      eventually(timeout(Span(10, Seconds)))(assert(bytes.get == nativeBytes && rows.get == 50000))
    } finally spark.sparkContext.removeSparkListener(listener)
  }

  test("native events reach Spark's log") {
    val (_, log) = LogCapture("io.sluice.native")(native(_.load(path).select("s.a")))
    assertMentions(log, "reading 1 leaves in 1 row groups", path)
  }
}
