package io.sluice.it.tables

import org.scalatest.funsuite.AnyFunSuite

import io.sluice.spark.SluiceUnsupportedException
import io.sluice.spark.formats.ReleaseLines

class ReleasesSuite extends AnyFunSuite {
  test("a vendor's suffix does not hide the line") {
    assert(
      Seq("1.7.1-amzn-0", "1.10-amzn-2", "1.12")
        .map(ReleaseLines.ofIceberg) == Seq("1.7", "1.10", "1.12"))
    assert(Seq("3.2.0.5", "3.3.2-amzn-1").map(ReleaseLines.ofDelta) == Seq("3.2", "3.3"))
  }

  test("any other line is unsupported") {
    for (version <- Seq("1.6.1", "1.13.0", "1.70.0", "unknown"))
      assert(
        intercept[SluiceUnsupportedException](ReleaseLines.ofIceberg(version)).getMessage
          .contains(version))
  }
}
