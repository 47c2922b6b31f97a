package io.sluice.it.slow

import java.io.File
import java.lang.management.ManagementFactory

import scala.collection.JavaConverters._
import scala.sys.process.{Process, ProcessLogger}

import org.apache.spark.SPARK_VERSION

import io.sluice.it.SluiceSuite

/** The built jars, as users meet them. It needs Python, and installs PySparks under build/. */
class InstallSuite extends SluiceSuite {
  private val root = sys.props("sluice.root")
  private val jar = new File(sys.props("sluice.jar"))
  private val script = s"$root/integration-tests/python/user_job.py"
  private val isOnPyPi = sparkIsAtLeast("4.0") || jar.getName.contains("_2.12")

  private def isTelling(line: String) = !line.contains(" INFO ") && !line.matches("""(\s|[{}]).*""")

  private def run(command: Seq[String], environment: (String, String)*): String = {
    val output = new StringBuffer
    val status = Process(command, None, environment: _*) ! ProcessLogger(line =>
      if (isTelling(line)) output.append(line + "\n"): Unit)
    s"$output\nexit status $status"
  }

  private def pyspark(version: String) = {
    val home = s"$root/build/pyspark/$version"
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
    home
  }

  private def submit(
      steps: Seq[String],
      directory: String,
      version: String = SPARK_VERSION,
      withJar: File = jar,
      master: String = "local[2]") = {
    val home = pyspark(version)
    val quickStart = Seq("driver", "executor").flatMap(role =>
      Seq("--conf", s"spark.$role.extraJavaOptions=-XX:TieredStopAtLevel=1"))
    val options = Seq(
      "--master",
      master,
      "--conf",
      "spark.ui.enabled=false",
      "--jars",
      withJar.getPath) ++ quickStart
    run(
      Seq(s"$home/bin/spark-submit") ++ options ++ Seq(script, directory) ++ steps,
      "PATH" -> s"$home/bin:${sys.env("PATH")}",
      "SPARK_SCALA_VERSION" -> (if (sparkIsAtLeast("4.0")) "2.13" else "2.12"))
  }

  private def assertPasses(output: String, steps: Seq[String]) =
    assertMentions(output, steps.map(step => s"step $step passed") :+ "exit status 0": _*)

  if (isOnPyPi) {
    lazy val directory = newPath()

    test(
      "from PySpark with --jars: both fronts, Python and pandas UDFs under a LIMIT, and Hive tables") {
      val steps = Seq("stock", "scans", "udfs", "create")
      assertPasses(submit(steps, directory), steps)
    }

    test(
      "after a restart, with executors in JVMs of their own, the metastore's tables read natively") {
      val steps = Seq("scans", "reopen")
      assertPasses(submit(steps, directory, master = "local-cluster[1,2,1024]"), steps)
    }

    val oldest = SPARK_VERSION.take(4) + "0"
    if (oldest != SPARK_VERSION) test(s"on the line's oldest release, $oldest") {
      val steps = Seq("stock", "scans", "udfs")
      assertPasses(submit(steps, newPath(), version = oldest), steps)
    }

    test("a jar for another Spark or Scala names the right one, and breaks no other format") {
      val others = jar.getParentFile.listFiles().filter(_ != jar).sorted
      assume(others.nonEmpty, "only one jar was built")
      val wrong = if (sparkIsAtLeast("4.0")) others.head else others.last
      val output = submit(Seq("stock", "scans"), newPath(), withJar = wrong)
      assertMentions(
        output,
        "step stock passed",
        s"${wrong.getName} does not fit",
        s"Use ${jar.getName} instead")
    }
  } else {
    test("the jar works from --jars in spark-submit") {
      val path = write("select id from range(1000)")
      val (tests, sparkJars) = sys
        .props("java.class.path")
        .split(File.pathSeparator)
        .filter(_ != jar.getPath)
        .partition(new File(_).isDirectory)
      val options =
        ManagementFactory.getRuntimeMXBean.getInputArguments.asScala.filter(_.startsWith("--add-"))
      val java = Seq(
        s"${sys.props("java.home")}/bin/java",
        "-cp",
        (sparkJars ++ tests).mkString(File.pathSeparator)) ++ options
      val submit = Seq(
        "org.apache.spark.deploy.SparkSubmit",
        "--master",
        "local[2]",
        "--jars",
        jar.getPath,
        "--class",
        "io.sluice.it.slow.SumIds",
        "spark-internal",
        path)
      assertMentions(run(java ++ submit), "the sum is 499500", "exit status 0")
    }
  }
}

object SumIds {
  def main(arguments: Array[String]): Unit = {
    val builder = org.apache.spark.sql.SparkSession.builder().config("spark.ui.enabled", false)
    val spark = builder.config("spark.sluice.fallback", "error").getOrCreate()
    println(
      s"the sum is ${spark.read.format("sluice").load(arguments(0)).selectExpr("sum(id)").head().get(0)}")
    spark.stop()
  }
}
