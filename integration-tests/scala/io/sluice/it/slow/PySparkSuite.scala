package io.sluice.it.slow

import java.io.File
import java.nio.file.Files

import scala.concurrent.{Await, Future}
import scala.concurrent.ExecutionContext.Implicits.global
import scala.concurrent.duration._
import scala.sys.process.{Process, ProcessLogger}

import org.apache.commons.io.FileUtils
import org.apache.spark.SPARK_VERSION

import io.sluice.it.SluiceSuite

/** Runs the steps of a Python job with the built jars. It installs PySparks under build/. */
abstract class PySparkSuite(job: String) extends SluiceSuite {
  protected val root = sys.props("sluice.root")
  protected val jar = new File(sys.props("sluice.jar"))
  protected val script = s"$root/integration-tests/python/$job"
  private val scalaVersion = scala.util.Properties.versionNumberString.take(4)

  private def isTelling(line: String) = !line.contains(" INFO ") && !line.matches("""(\s|[{}]).*""")

  protected def run(command: Seq[String], environment: (String, String)*): String = {
    val output = new StringBuffer
    val process = Process(command, None, environment: _*).run(ProcessLogger(line =>
      if (isTelling(line)) output.append(line + "\n"): Unit))
    val status =
      try Await.result(Future(process.exitValue()), 15.minutes)
      finally process.destroy()
    s"$output\nexit status $status"
  }

  protected def pyspark(version: String) = {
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

  protected def submit(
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
    val withJars = if (jars.isEmpty) Nil else Seq("--jars", jars.mkString(","))
    val options = Seq(
      "--master",
      master,
      "--conf",
      "spark.ui.enabled=false") ++ withJars ++ extensions ++ quickStart ++ settings.flatMap(
      Seq("--conf", _))
    run(
      launcher ++ Seq(s"$home/bin/spark-submit") ++ options ++ Seq(script, directory) ++ steps,
      "PATH" -> s"$home/bin:${sys.env("PATH")}",
      "PYTHONPATH" -> s"$root/python",
      "SPARK_SCALA_VERSION" -> scalaVersion)
  }

  protected def assertPasses(output: String, steps: Seq[String]) =
    assertMentions(output, steps.map(step => s"step $step passed") :+ "exit status 0": _*)

  protected def wrongJar: File = {
    val others = jar.getParentFile.listFiles().filter(_ != jar).sorted
    assume(others.nonEmpty, "only one jar was built")
    if (sparkIsAtLeast("4.0")) others.head else others.last
  }
}
