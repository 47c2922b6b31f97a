package io.sluice.it.slow

import java.io.File
import java.nio.file.Files

import org.apache.commons.io.FileUtils
import org.apache.spark.SPARK_VERSION

import io.sluice.harness.{TableFormats, Tpch}

/** The built jars, as users meet them. */
class InstallSuite extends PySparkSuite("user_job.py") {
  private lazy val directory = newPath()

  test(
    "from PySpark with --jars: both fronts, Python and pandas UDFs under a LIMIT, and Hive tables") {
    val steps = Seq("stock", "scans", "udfs", "create")
    assertPasses(submit(steps, directory), steps)
  }

  test(
    "after a restart, with executors in JVMs of their own: the metastore's tables, and joins that lose one") {
    for (name <- Tpch.tableNames)
      Tpch.table(spark, name, scale = 0.02, parts = 2).write.parquet(s"$directory/tables/$name")
    for (number <- Seq(3, 5, 17, 21))
      FileUtils.write(
        new File(s"$directory/queries/$number"),
        Tpch.statements(number).last,
        "UTF-8")
    val (steps, kryo) = (
      Seq("scans", "reopen", "joins"),
      "spark.serializer=org.apache.spark.serializer.KryoSerializer")
    assertPasses(
      submit(steps, directory, master = "local-cluster[2,1,1024]", settings = Seq(kryo)),
      steps)
  }

  for (formats <- sys.props.get("sluice.formatJars"))
    test("on the system class path, with Delta and Iceberg from --jars") {
      val scratch = newPath()
      val settings =
        Seq("driver", "executor").map(role => s"spark.$role.extraClassPath" -> jar.getPath) ++
          TableFormats.withBoth(s"$scratch/iceberg")
      val output = submit(
        Seq("tables"),
        scratch,
        jars = formats.split(File.pathSeparator).map(new File(_)).toSeq,
        master = "local-cluster[1,2,1024]",
        settings = settings.map { case (key, value) => s"$key=$value" })
      assertPasses(output, Seq("tables"))
    }

  // Loading does not depend on Spark's version.
  if (SPARK_VERSION.startsWith("4.1"))
    test("from a noexec directory, scans are left to Spark with the remedy") {
      val noexec = Files.createDirectories(new File(newPath()).toPath).toString
      val mounted = Seq(
        "unshare",
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        """mount -t tmpfs -o noexec none "$0" && "$@" """,
        noexec)
      assume(run(mounted :+ "true").endsWith("status 0"), "this user may not mount")
      val settings = Seq(s"spark.sluice.libraryDir=$noexec")
      val output = submit(Seq("unloadable"), newPath(), launcher = mounted, settings = settings)
      assertPasses(output, Seq("unloadable"))
      assertMentions(
        output,
        "not Sluice: the native library did not load",
        s"If $noexec is not writable or is mounted noexec")
    }

  val oldest = SPARK_VERSION.take(4) + "0"
  if (oldest != SPARK_VERSION) test(s"on the line's oldest release, $oldest") {
    val steps = Seq("stock", "scans", "maps", "udfs")
    assertPasses(submit(steps, newPath(), version = oldest), steps)
  }

  test("a jar for another Spark or Scala names the right one, and breaks no other format") {
    val wrong = wrongJar
    val output = submit(Seq("stock", "scans"), newPath(), jars = Seq(wrong))
    assertMentions(
      output,
      "step stock passed",
      s"${wrong.getName} does not fit",
      s"Use ${jar.getName} instead")
  }
}
