package io.sluice.it

import org.scalatest.Reporter
import org.scalatest.events._

/** Prints each failure, the minutes that each suite took, and a closing count. */
class SummaryReporter extends Reporter {
  private val build = sys.props("sluice.jar").split('-').takeRight(2).head
  private var testsInSuite = 0

  override def apply(event: Event): Unit = event match {
    case _: TestSucceeded => testsInSuite += 1
    case failed: TestFailed =>
      report(s"FAILED ${failed.suiteName}: ${failed.testName}", failed.throwable)
    case aborted: SuiteAborted => report(s"ABORTED ${aborted.suiteName}", aborted.throwable)
    case aborted: RunAborted => report("ABORTED", aborted.throwable)
    case skipped: TestCanceled => println(s"skipped ${skipped.testName}: ${skipped.message}")
    case done: SuiteCompleted
        if done.suiteName != "DiscoverySuite" && done.suiteName.endsWith("Suite") =>
      val minutes = done.duration.getOrElse(0L) / 60000.0
      println(f"$build ${done.suiteName}%-24s $testsInSuite%4d passed  $minutes%5.2f min")
      testsInSuite = 0
    case done: RunCompleted =>
      done.summary.foreach { summary =>
        val failed = summary.testsFailedCount + summary.suitesAbortedCount
        println(
          s"${summary.testsSucceededCount} passed, $failed failed, ${summary.testsCanceledCount} skipped")
      }
    case _ =>
  }

  private def report(title: String, failure: Option[Throwable]): Unit = {
    println(s"$build $title")
    failure.toSeq.flatMap(Outcome.causes).foreach { cause =>
      println(s"  ${cause.toString.take(4000)}")
      val frames = cause.getStackTrace
      (frames.take(1) ++ frames.filter(_.getClassName.startsWith("io.sluice")).take(4)).distinct
        .foreach(frame => println(s"    at $frame"))
    }
  }
}
