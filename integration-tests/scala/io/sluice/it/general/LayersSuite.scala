package io.sluice.it.general

import java.nio.charset.StandardCharsets.ISO_8859_1
import java.util.zip.ZipFile

import scala.collection.JavaConverters._

import org.apache.commons.io.IOUtils
import org.scalatest.funsuite.AnyFunSuite

/** It reads the jar's classes, so it also sees a use that has no import. */
class LayersSuite extends AnyFunSuite {

  /** The packages under `io.sluice.spark`, and among them each public class of the root. */
  private val layers = Seq(
    "SluiceException",
    "SluiceUnsupportedException",
    "jni",
    "plan",
    "storage",
    "read",
    "formats",
    "formats/parquet",
    "formats/orc",
    "formats/delta",
    "formats/delta/linked",
    "formats/iceberg",
    "formats/iceberg/linked",
    "source",
    "takeover",
    "joins",
    "ReportedReason",
    "Report",
    "report",
    "ReaderRun",
    "ScanLeftToSpark",
    "Verification",
    "verify",
    "BuildCheck",
    "Sluice",
    "calls",
    "SluiceCall",
    "SluiceDataSource",
    "MisfitCheck",
    "SluiceExtensions")

  private val OurClass = """io/sluice/spark/(?:([a-z0-9/]+)/)?([A-Z]\w*)""".r

  private def layersIn(text: String) =
    OurClass.findAllMatchIn(text).map(name => Option(name.group(1)).getOrElse(name.group(2))).toSet

  /** By class file, the layers that it names. */
  private lazy val uses = {
    val jar = new ZipFile(sys.props("sluice.jar"))
    try
      jar.entries.asScala.filter(_.getName.endsWith(".class")).toVector.map { entry =>
        entry.getName -> layersIn(IOUtils.toString(jar.getInputStream(entry), ISO_8859_1))
      }
    finally jar.close()
  }

  test("every package and every class of the root has its place") {
    assert(uses.flatMap(_._2).toSet == layers.toSet)
  }

  test("what is linked with a table format is named by nothing else") {
    for ((file, used) <- uses; linked <- used if linked.endsWith("/linked"))
      assert(file.contains(linked), file)
  }

  test("no layer uses a later one") {
    val upward = for {
      (file, used) <- uses
      // What lies in Spark's packages comes before all of ours.
      own = layersIn(file).headOption.fold(-1)(layers.indexOf(_))
      later <- used if layers.indexOf(later) > own
    } yield s"$file uses $later"
    assert(upward.isEmpty)
  }
}
