package io.sluice.it.slow

import java.io.File
import java.nio.file.Files

import scala.concurrent.{Await, Future}
import scala.concurrent.ExecutionContext.Implicits.global
import scala.concurrent.duration._
import scala.sys.process.{Process, ProcessLogger}

import org.apache.commons.io.FileUtils
import org.apache.spark.SPARK_VERSION

import io.sluice.harness.{TableFormats, Tpch}
import io.sluice.it.SluiceSuite

/** The built jars, as users meet them. It needs Python, and installs PySparks under build/. */
class InstallSuite extends SluiceSuite {
  private val root = sys.props("sluice.root")
  private val jar = new File(sys.props("sluice.jar"))
  private val script = s"$root/integration-tests/python/user_job.py"
  private val scalaVersion = scala.util.Properties.versionNumberString.take(4)

  private def isTelling(line: String) = !line.contains(" INFO ") && !line.matches("""(\s|[{}]).*""")

  private def run(command: Seq[String], environment: (String, String)*): String = {
    val output = new StringBuffer
    val process = Process(command, None, environment: _*).run(ProcessLogger(line =>
      if (isTelling(line)) output.append(line + "\n"): Unit))
    val status =
      try Await.result(Future(process.exitValue()), 15.minutes)
      finally process.destroy()
    s"$output\nexit status $status"
  }

  private def pyspark(version: String) = {
    // PyPI has no Spark 3.5 for Scala 2.13, so Maven Central's jars take the place of its own.
    val otherJars =
      sys.props.get(s"sluice.jars.$version").map(_.split(File.pathSeparator).map(new File(_)))
    val home = s"$root/build/pyspark/$version" + otherJars.fold("")(_ => s"_$scalaVersion")
    if (!new File(s"$home/bin/spark-submit").exists) {
      // The last releases of these that every PySpark of the matrix works with.
      val packages = Seq(
        s"pyspark==$version",
        "pandas==2.2.3",
        "numpy==1.26.4",
        "pyarrow==18.1.0",
        "setuptools<80")
      assertMentions(run(Seq("python3", "-m", "venv", home)), "exit status 0")
      assertMentions(run(Seq(s"$home/bin/pip", "install", "--quiet") ++ packages), "exit status 0")
    }
    otherJars.foreach { jars =>
      val directory =
        new File(new File(s"$home/lib").listFiles().head, "site-packages/pyspark/jars")
      FileUtils.cleanDirectory(directory)
      jars.foreach(jar =>
        Files.createSymbolicLink(new File(directory, jar.getName).toPath, jar.toPath))
    }
    home
  }

  private def submit(
      steps: Seq[String],
      directory: String,
      version: String = SPARK_VERSION,
      jars: Seq[File] = Seq(jar),
      master: String = "local[2]",
      launcher: Seq[String] = Nil,
      settings: Seq[String] = Nil) = {
    val home = pyspark(version)
    val extensions = Seq("--conf", "spark.sql.extensions=io.sluice.spark.SluiceExtensions")
    val quickStart = Seq("driver", "executor").flatMap(role =>
      Seq("--conf", s"spark.$role.extraJavaOptions=-XX:TieredStopAtLevel=1"))
    val options = Seq(
      "--master",
      master,
      "--conf",
      "spark.ui.enabled=false",
      "--jars",
      jars.mkString(",")) ++ extensions ++ quickStart ++ settings.flatMap(Seq("--conf", _))
    run(
      launcher ++ Seq(s"$home/bin/spark-submit") ++ options ++ Seq(script, directory) ++ steps,
      "PATH" -> s"$home/bin:${sys.env("PATH")}",
      "PYTHONPATH" -> s"$root/python",
      "SPARK_SCALA_VERSION" -> scalaVersion)
  }

  private def assertPasses(output: String, steps: Seq[String]) =
    assertMentions(output, steps.map(step => s"step $step passed") :+ "exit status 0": _*)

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
      val settings =
        Seq(s"spark.sluice.libraryDir=$noexec", "spark.sql.maxMetadataStringLength=999")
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
    val others = jar.getParentFile.listFiles().filter(_ != jar).sorted
    assume(others.nonEmpty, "only one jar was built")
    val wrong = if (sparkIsAtLeast("4.0")) others.head else others.last
    val output = submit(Seq("stock", "scans"), newPath(), jars = Seq(wrong))
    assertMentions(
      output,
      "step stock passed",
      s"${wrong.getName} does not fit",
      s"Use ${jar.getName} instead")
  }
}
