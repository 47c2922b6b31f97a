package io.sluice.it.matrix

import io.sluice.it.{LogCapture, Outcome, SluiceSuite}
import io.sluice.spark.plan.NativeSettings

class SettingsSuite extends SluiceSuite {
  private lazy val path = write("select id from range(100)")

  private def query(format: String = "parquet") =
    spark.read.format(format).load(path).where("id > 9")

  private def set[T](name: String, value: String)(body: => T) =
    withTakeover(withConf(s"spark.sluice.$name" -> value)(body))

  test("sizes and times are read as people write them") {
    val sizes = Seq("1.5g", "1536m", "1.5 GB", "1.5GiB", "'1536 MiB'", "1610612736", " 1572864k ")
    for (size <- sizes)
      assert(set("memory", size)(NativeSettings.storage(spark))("memoryBytes") == 3L << 29, size)
    for (time <- Seq("30sec", "30s", "30 seconds", "0.5min", "30000", "30000ms", "\"30S\""))
      assert(
        set("storage.timeout", time)(NativeSettings.storage(spark))("timeoutMillis") == 30000,
        time)
    set("memory", "1.5g")(set("storage.timeout", "30sec")(checkTakeover(query())))
  }

  test("so are the words of disable") {
    def skipping(list: String) = set("disable", list)(NativeSettings.skipping(spark))
    for (list <- Seq("bloom", "Blooms", "bloom_filter", "bloom filters", "'bloom'"))
      assert(skipping(list) == Seq("statistics", "dictionaries", "pages"), list)
    for (list <- Seq(
        "stats,dictionary, page",
        "statistics dictionaries pages",
        "stat;dict;page-index"))
      assert(skipping(list) == Seq("blooms"), list)
    assert(skipping("all").isEmpty && skipping("none").size == 4)
    assert(set("disable", "filter")(checkTakeover(query())).hasFilter)
  }

  test("and on and off") {
    def isNative(value: String) =
      set("enabled", value)(answered(Outcome.of(query()))).plan.toString.contains("Sluice")
    assert(Seq("on", "TRUE", "yes", "1", "'true'").forall(isNative))
    assert(!Seq("off", "False", "no", "0", " false ").exists(isNative))
  }

  for ((name, allowed) <- Seq(
      "enabled" -> "true or false",
      "disable" -> "a list from filters",
      "memory" -> "a size such as 512m",
      "metrics" -> "few or all",
      "storage.route" -> "auto, hadoop or native",
      "storage.retries" -> "a count",
      "storage.timeout" -> "a time such as 30s"))
    test(s"a bad $name is the scan's reason, with the values allowed") {
      val complaint = Seq(s"spark.sluice.$name must be $allowed", "not 'plenty'")
      val sparks = answered(Outcome.of(query()))
      set(name, "plenty") {
        // The source does not heed the switch.
        if (name == "enabled") native(_ => query("sluice"))
        for (format <- if (name == "enabled") Seq("parquet") else Seq("parquet", "sluice")) {
          assertMentions(refused(Outcome.of(query(format))).messages, complaint: _*)
          val answer =
            withConf("spark.sluice.fallback" -> "allow")(answered(Outcome.of(query(format))))
          assertMentions(answer.plan.toString, complaint: _*)
          assertSame(answer, sparks)
        }
      }
    }

  test("a bad fallback is an error, but only where it has a say") {
    set("fallback", "never") {
      for (format <- Seq("parquet", "sluice"))
        assertMentions(
          refused(Outcome.of(query(format))).messages,
          "spark.sluice.fallback must be allow, error or strict, not 'never'")
      withConf("spark.sql.sources.useV1SourceList" -> "")(answered(Outcome.of(query())))
      withConf("spark.sluice.enabled" -> false)(answered(Outcome.of(query())))
    }
  }

  test("a key that is not known gets one warning, with the nearest") {
    for ((typed, meant) <- Seq(
        "enable" -> "enabled",
        "timeout" -> "storage.timeout",
        "librarydir" -> "libraryDir",
        "storage.retry" -> "storage.retries")) {
      val (_, log) = LogCapture("io.sluice")(set(typed, "1")(Seq.fill(2)(checkTakeover(query()))))
      assert(log.split('\n').filter(_.contains("no setting")).toSeq == Seq(
        s"Sluice has no setting spark.sluice.$typed, and ignores it. Did you mean spark.sluice.$meant?"))
    }
  }

  test("SET -v lists the settings that the manual does") {
    val manual =
      scala.io.Source.fromFile(s"${sys.props("sluice.root")}/docs/configuration.md", "UTF-8")
    val documented =
      try
        """(?m)^\| `(spark\.sluice\.[^`]+)`""".r
          .findAllMatchIn(manual.mkString)
          .map(_.group(1))
          .toSet
      finally manual.close()
    val listed = spark.sql("set -v").where("key like 'spark.sluice.%'").collect()
    assert(listed.map(_.getString(0)).toSet == documented && documented.size == 9)
    assert(listed.forall(_.getString(2).contains("It is ")))
  }
}
