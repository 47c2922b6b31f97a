package io.sluice.it.rollout

import java.io.File
import java.net.Socket

import org.apache.spark.SPARK_VERSION

import io.sluice.harness.Program
import io.sluice.it.ParquetFiles
import io.sluice.it.slow.PySparkSuite

/** What a platform team meets: the UI, reports, Spark Connect, and mistakes of deployment. */
class RolloutSuite extends PySparkSuite("rollout_job.py") {
  test("the UI, Hive's tables, verify, and the report: live, in the log, and from the event log") {
    val (directory, steps) = (newPath(), Seq("ui", "hive", "trial", "report"))
    new File(s"$directory/events").mkdirs()
    ParquetFiles.makeNotNative(dataFiles(write("select id from range(7)", s"$directory/odd")).head)
    val settings = Seq(
      "spark.ui.enabled=true",
      s"spark.ui.port=${Program.freePorts(1).head}",
      "spark.eventLog.enabled=true",
      s"spark.eventLog.dir=$directory/events")
    val output = submit(steps, directory, settings = settings)
    assertPasses(output, steps)
    val reported = output.split("the report is\n")(1).split("step report passed").head
    assertMentions(output, s"Sluice in this application:\n$reported")
    assertPasses(submit(Seq("replay"), directory), Seq("replay"))
  }

  test("verify and report work from a client of Spark Connect") {
    val serverJar = sys.props.get("sluice.connectJar")
    val version = serverJar.fold(SPARK_VERSION)(_.stripSuffix(".jar").split('-').last)
    val (home, port) = (pyspark(version), Program.freePorts(1).head)
    val client = Seq(s"$home/bin/pip", "install", "--quiet", s"pyspark[connect]==$version")
    assertMentions(run(client), "exit status 0")
    val server = new Program(_ =>
      Seq(
        "env",
        s"PATH=$home/bin:${sys.env("PATH")}",
        s"$home/bin/spark-submit",
        "--class=org.apache.spark.sql.connect.service.SparkConnectServer",
        "--master=local[2]",
        s"--jars=${(jar.getPath +: serverJar.toSeq).mkString(",")}",
        "--conf=spark.sql.extensions=io.sluice.spark.SluiceExtensions",
        "--conf=spark.connect.grpc.binding.address=127.0.0.1",
        s"--conf=spark.connect.grpc.binding.port=$port",
        "--conf=spark.ui.enabled=false",
        "--driver-java-options=-XX:TieredStopAtLevel=1",
        "spark-internal"))
    try {
      server.await(new Socket("127.0.0.1", port).close())
      val steps = Seq("trial", "sessions")
      val output = run(
        Seq(s"$home/bin/python", script, newPath()) ++ steps,
        "SPARK_REMOTE" -> s"sc://127.0.0.1:$port",
        "PYTHONPATH" -> s"$root/python")
      assertPasses(output, steps)
    } finally server.close()
  }

  test("a jar that is missing on an executor says so, and only where it is needed") {
    val output = submit(
      Seq("driver_only"),
      newPath(),
      jars = Nil,
      master = "local-cluster[1,1,1024]",
      settings = Seq(s"spark.driver.extraClassPath=$jar", "spark.task.maxFailures=1"))
    assertPasses(output, Seq("driver_only"))
  }

  test("from Python, a missing jar says so") {
    assertPasses(submit(Seq("no_jar"), newPath(), jars = Nil), Seq("no_jar"))
  }

  test("the wrong jar names the right one, from Python and under strict") {
    val output = submit(Seq("wrong_jar"), newPath(), jars = Seq(wrongJar))
    assertPasses(output, Seq("wrong_jar"))
  }
}
