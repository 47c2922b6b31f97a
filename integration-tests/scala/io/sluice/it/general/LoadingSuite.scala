package io.sluice.it.general

import java.io.File
import java.lang.reflect.InvocationTargetException
import java.net.URLClassLoader

import org.apache.spark.SPARK_VERSION
import org.apache.spark.unsafe.Platform

import io.sluice.it.SluiceSuite

class LoadingSuite extends SluiceSuite {

  /** The jar once more, as a notebook server or an application server loads it for each user. */
  private class Copy
      extends URLClassLoader(
        Array(new File(sys.props("sluice.jar")).toURI.toURL),
        classOf[SluiceSuite].getClassLoader) {
    override def loadClass(name: String, resolve: Boolean): Class[_] =
      if (name.startsWith("io.sluice.spark."))
        Option[Class[_]](findLoadedClass(name)).getOrElse(findClass(name))
      else super.loadClass(name, resolve)

    def call(owner: String, method: String, arguments: Any*): Any = {
      val found = loadClass(s"io.sluice.spark.jni.$owner").getMethods.find(_.getName == method).get
      found.invoke(null, arguments.map(_.asInstanceOf[AnyRef]): _*)
    }
  }

  test("three class loaders scan side by side") {
    val path = write("select id from range(5000)")
    val input = """{"name": "id", "dataType": {"named": "long"}, "nullable": true}"""
    val dialect = s"""{"sparkParquet": {"version": "$SPARK_VERSION"}}"""
    val request = s"""{"inputs": [$input], "dialect": $dialect}"""
    val location = s"""{"local": {"path": "${dataFiles(path).head}"}}"""
    val split = s"""{"name": "file", "location": $location, "start": 0, "length": 999999}"""
    val layout = """{"struct": [{"fixed": 8}]}""".getBytes("UTF-8")
    val scans = Seq.fill(2)(new Copy).map { copy =>
      copy.call("NativeLibrary", "load")
      val handle = copy.call("Native", "create", request.getBytes("UTF-8"), layout, 2)
      copy.call("Native", "queueSplit", handle, split.getBytes("UTF-8"), null, null)
      copy.call("Native", "openNextSplit", handle)
      (copy, handle)
    }
    for (rows <- Seq(4096, 904); (copy, handle) <- scans) {
      assert(
        Platform.getLong(null, copy.call("Native", "nextBatch", handle).asInstanceOf[Long]) == rows)
      check(_.load(path))
    }
    scans.foreach { case (copy, handle) => copy.call("Native", "close", handle) }
  }

  test("a platform without a library is named") {
    val actual = System.setProperty("os.arch", "riscv64")
    val failure =
      try intercept[InvocationTargetException](new Copy().call("NativeLibrary", "load"))
      finally System.setProperty("os.arch", actual): Unit
    assertMentions(
      failure.getCause.getMessage,
      "none for linux-riscv64",
      "Build the jar on that platform")
  }
}
