package io.sluice.harness

import java.io.File
import java.lang.management.ManagementFactory
import java.nio.file.{Files, Paths}
import javax.management.ObjectName

import scala.collection.JavaConverters._
import scala.sys.process.Process

/** Linux's account of this process's memory. */
object ProcessMemory {

  /** A field of /proc/self/status. */
  def megabytes(field: String): Double = {
    val line = Files.readAllLines(Paths.get("/proc/self/status")).asScala.find(_.startsWith(field))
    line.get.filter(_.isDigit).toDouble / 1024
  }

  /** Resident MB, without what has been freed: later allocations would hide in that. */
  def settled(): Double = {
    System.gc()
    // The JIT keeps its scratch memory for five seconds.
    Thread.sleep(11000)
    val commands = new ObjectName("com.sun.management:type=DiagnosticCommand")
    ManagementFactory.getPlatformMBeanServer.invoke(commands, "systemTrimNativeHeap", null, null)
    megabytes("VmRSS")
  }

  /** The most that was resident during `body`, in MB. */
  def peakDuring[T](body: => T): (T, Double) = {
    Files.write(Paths.get("/proc/self/clear_refs"), "5".getBytes("US-ASCII"))
    val result = body
    (result, megabytes("VmHWM"))
  }

  /** Meanwhile, mapping more than this much further memory fails. The heap is mapped already. */
  def capped[T](moreMegabytes: Int)(body: => T): T = {
    val process = new File("/proc/self").getCanonicalFile.getName
    def limit(bytes: Any) = Process(Seq("prlimit", "--pid", process, s"--as=$bytes:")).!!
    limit((megabytes("VmSize").toLong + moreMegabytes) << 20)
    try body
    finally limit("unlimited"): Unit
  }
}
