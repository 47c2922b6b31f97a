package io.sluice.it.matrix

import org.apache.spark.sql.functions.expr

import io.sluice.it.{LogCapture, Outcome, ParquetFiles, SluiceSuite}

class FallbackSuite extends SluiceSuite {
  private def allowed[T](body: => T) = withConf("spark.sluice.fallback" -> "allow")(body)

  private def checkScanFallsBack(reason: String)(query: Query) = {
    val answer = allowed(assertSame(answered(viaSluice(query)), answered(viaSpark(query))))
    assertMentions(answer.plan.toString, s"Reader: Spark's, because $reason")
    assert(answer.metric("splits read by Spark") > 0 && answer.metric("splits read natively") == 0)
    val refusal = refused(viaSluice(query))
    assert(refusal.conditions == Seq("SLUICE_UNSUPPORTED"))
    assertMentions(refusal.messages, reason, "spark.sluice.fallback=allow")
  }

  test("a scan falls back where Spark would use its row reader") {
    val path = write("select id, array(id) a from range(10)")
    for (setting <- Seq("enableVectorizedReader", "enableNestedColumnVectorizedReader")) {
      withConf(s"spark.sql.parquet.$setting" -> false)(
        checkScanFallsBack("Spark's vectorized reader is off")(_.load(path)))
    }
  }

  private lazy val mixed = {
    val root = newPath()
    write("select id, string(id) s from range(5000)", s"$root/p=1")
    val rows = (5000L until 10000L).map(id => Seq[Any](id, id.toString))
    ParquetFiles.writeNotNative(s"$root/p=2", "required int64 id; required binary s (UTF8);", rows)
    write("select id, string(id) s from range(10000, 15000)", s"$root/p=2")
    root
  }
  private val readMixed: Query =
    _.schema("id long, s string").load(mixed)

  test(
    "a directory of native and fallback files agrees with Spark, and counts and logs the fallback") {
    // One task reads all three, so the same generated code meets both kinds of vector.
    val (answer, log) = LogCapture("io.sluice") {
      withConf("spark.sql.files.minPartitionNum" -> 1)(allowed(answered(viaSluice(readMixed))))
    }
    assertSame(answer, answered(viaSpark(readMixed)))
    assert(answer.metric("splits read natively") == 2 && answer.metric("splits read by Spark") == 1)
    assertMentions(log, s"$mixed/p=2", "in another file are not native")
  }

  test("a file that falls back in the middle of a task changes no sum and no order") {
    def files = readMixed(spark.read.format("parquet"))
    val sums = () =>
      files
        .where("id % 10 < length(s)")
        .groupBy(expr("id % 3"))
        .agg(expr("sum(1 / (id + 1))"), expr("max(s)"))
    val joined = () =>
      files
        .join(spark.range(3).toDF("k"), expr("p = k"))
        .groupBy("k")
        .agg(expr("count(s)"), expr("max(id)"))
    for (query <- Seq(
        sums,
        joined,
        () => files.orderBy(expr("id % 7000").desc, expr("s")).limit(4))) {
      val (ours, sparks) = withConf("spark.sql.files.minPartitionNum" -> 1) {
        (allowed(withTakeover(answered(Outcome.of(query())))), answered(Outcome.of(query())))
      }
      assert(assertSame(ours, sparks).scannedRows < 5100)
    }
  }

  test("every split of a file falls back alike") {
    withConf("spark.sql.files.maxPartitionBytes" -> 20000) {
      allowed(assertSame(answered(viaSluice(readMixed)), answered(viaSpark(readMixed))))
    }
  }

  test("with fallback=error such a file fails the query, even under ignoreCorruptFiles") {
    val refusal = refused(viaSluice(reader => readMixed(reader.option("ignoreCorruptFiles", true))))
    assert(refusal.conditions == Seq("SLUICE_UNSUPPORTED"))
    assertMentions(refusal.messages, s"$mixed/p=2", "another file")
  }
}
