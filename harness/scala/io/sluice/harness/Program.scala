package io.sluice.harness

import java.io.{Closeable, File}
import java.net.{InetAddress, ServerSocket}
import java.nio.file.Files

import scala.concurrent.duration._
import scala.sys.process.Process
import scala.util.Try

import org.apache.commons.io.FileUtils

/** A server in a process and a scratch directory of its own. It stops when the JVM does. */
final class Program(command: File => Seq[String]) extends Closeable {
  private val directory = Files.createTempDirectory("sluice-server").toFile
  private val log = new File(directory, "log")
  private val process =
    new ProcessBuilder(command(directory): _*)
      .directory(directory)
      .redirectErrorStream(true)
      .redirectOutput(log)
      .start()
  sys.addShutdownHook(close())

  /** Repeats a first use of the server until it works. */
  def await[T](use: => T): T = {
    val deadline = 2.minutes.fromNow
    val tries = Iterator.continually { Thread.sleep(200); Try(use) }
    val last = tries.find(_.isSuccess || deadline.isOverdue() || !process.isAlive).get
    last.fold(
      cause =>
        throw new IllegalStateException(
          FileUtils.readFileToString(log, "UTF-8").takeRight(3000),
          cause),
      identity)
  }

  override def close(): Unit = {
    process.destroyForcibly().waitFor()
    FileUtils.deleteQuietly(directory): Unit
  }
}

object Program {

  /** The path of `executable`, which `install` first puts into the given directory if need be. */
  def installed(name: String, executable: String)(install: File => Seq[String]): String = {
    val home = new File(s"${sys.props("sluice.root")}/build/servers/$name")
    home.getParentFile.mkdirs()
    // The builds of the matrix are tested side by side.
    val lock = new java.io.FileOutputStream(s"$home.lock")
    try {
      lock.getChannel.lock()
      if (!new File(home, executable).exists) Process(install(home)).!!
    } finally lock.close()
    s"$home/$executable"
  }

  def freePorts(count: Int): Seq[Int] = {
    val sockets = Seq.fill(count)(new ServerSocket(0, 1, InetAddress.getLoopbackAddress))
    sockets.foreach(_.close())
    sockets.map(_.getLocalPort)
  }
}
