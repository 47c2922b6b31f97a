package io.sluice.it.slow

import java.io.File
import java.lang.management.ManagementFactory

import scala.collection.JavaConverters._
import scala.sys.process.{Process, ProcessLogger}

import org.apache.spark.SPARK_VERSION

import io.sluice.it.SluiceSuite

/** The built jars, as users meet them. It needs Python, and installs PySpark under build/. */
class InstallSuite extends SluiceSuite {
  private val root = sys.props("sluice.root")
  private val jar = new File(sys.props("sluice.jar"))
  private val script = s"$root/integration-tests/python/read_with_jar.py"
  private val isOnPyPi = sparkIsAtLeast("4.0") || jar.getName.contains("_2.12")

  private def run(command: Seq[String], environment: (String, String)*): String = {
    val output = new StringBuffer
    val status =
      Process(command, None, environment: _*) !
        ProcessLogger(line => output.append(line + "\n"): Unit)
    s"$output\nexit status $status"
  }

  private lazy val pyspark = {
    val home = s"$root/build/pyspark/$SPARK_VERSION"
    if (!new File(s"$home/bin/spark-submit").exists) {
      assertMentions(run(Seq("python3", "-m", "venv", home)), "exit status 0")
      assertMentions(
        run(Seq(s"$home/bin/pip", "install", "--quiet", s"pyspark==$SPARK_VERSION")),
        "exit status 0")
    }
    home
  }

  private def submit(withJar: File): String = run(
    Seq(
      s"$pyspark/bin/spark-submit",
      "--master",
      "local[2]",
      "--conf",
      "spark.ui.enabled=false",
      "--jars",
      withJar.getPath,
      script,
      newPath()),
    "PATH" -> s"$pyspark/bin:${sys.env("PATH")}"
  )

  if (isOnPyPi) {
    test("the jar works from --jars in a pip-installed PySpark") {
      assertMentions(submit(jar), "Sluice agrees", "exit status 0")
    }

    test("a jar for another Spark or Scala names the right one, and breaks no other format") {
      val others = jar.getParentFile.listFiles().filter(_ != jar).sorted
      assume(others.nonEmpty, "only one jar was built")
      for (wrong <- Set(others.head, others.last)) {
        assertMentions(
          submit(wrong),
          "Spark's reader works",
          s"${wrong.getName} does not fit",
          s"Use ${jar.getName} instead")
      }
    }
  } else {
    test("the jar works from --jars in spark-submit") {
      val path = write("select id from range(1000)")
      val (tests, sparkJars) = sys.props("java.class.path").split(File.pathSeparator)
        .filter(_ != jar.getPath).partition(new File(_).isDirectory)
      val options = ManagementFactory.getRuntimeMXBean.getInputArguments.asScala
        .filter(_.startsWith("--add-"))
      val java =
        Seq(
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
