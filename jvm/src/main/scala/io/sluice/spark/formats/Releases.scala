package io.sluice.spark.formats

import io.sluice.spark.SluiceUnsupportedException

/** The release lines of a table format on which its suites have passed. */
private[spark] final class Releases(format: String, lines: String*) {

  /** A vendor may add anything after the line. For any other it fails as unsupported. */
  def lineOf(version: String): String = lines
    .find(line => version.startsWith(line) && !version.lift(line.length).exists(_.isDigit))
    .getOrElse(throw new SluiceUnsupportedException(
      s"$format $version is not one of ${lines.mkString(", ")}"))
}

private[spark] object Releases {
  val Delta: Releases = new Releases("Delta", "3.2", "3.3", "4.0", "4.1", "4.2", "4.3", "4.4")
  val Iceberg: Releases = new Releases("Iceberg", "1.7", "1.8", "1.9", "1.10", "1.11", "1.12")
}
