package io.sluice.it.tables

import java.util.concurrent.atomic.AtomicInteger

import org.apache.iceberg.IcebergBuild
import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.execution.FileSourceScanExec
import org.apache.spark.sql.execution.datasources.v2.BatchScanExec
import org.scalatest.{Args, Status, SucceededStatus}

import io.sluice.it.{Answer, Outcome, SluiceSuite}

/** The oracle is the table format's own reader. */
abstract class TableSuite extends SluiceSuite {

  /** A run for an older release of only one format leaves out the tests that name only the other. */
  override protected def runTest(name: String, args: Args): Status = {
    val named = Seq("delta", "iceberg").filter(s"$suiteName $name".toLowerCase.contains(_))
    val isWanted =
      sys.props.get("sluice.onlyFormat").forall(only => named.isEmpty || named.contains(only))
    if (isWanted) super.runTest(name, args) else SucceededStatus
  }

  protected def icebergIsAtLeast(minor: Int): Boolean =
    IcebergBuild.version.split('.')(1).toInt >= minor

  protected def deltaIsAtLeast(major: Int, minor: Int): Boolean =
    io.delta.VERSION >= s"$major.$minor"

  /** Each format, its namespace, and the properties of a table that deletes rows by vectors. */
  protected val formatsWithVectors: Seq[(String, String, Seq[(String, Any)])] = Seq(
    (
      "delta",
      "default",
      Seq("delta.enableDeletionVectors" -> true, "delta.columnMapping.mode" -> "name")),
    (
      "iceberg",
      "ice.db",
      Seq(
        "format-version" -> (if (icebergIsAtLeast(8)) 3 else 2),
        "write.delete.mode" -> "merge-on-read")))

  protected def sql(statements: String*): Unit = statements.foreach(spark.sql(_).collect())

  /** `definition` is what follows the name in CREATE TABLE. */
  protected def create(namespace: String, definition: String): String = {
    assume(icebergIsAtLeast(8) || !definition.contains("'format-version'='3'"))
    val name = s"$namespace.t${TableSuite.tables.incrementAndGet()}"
    sql(s"create table $name $definition")
    name
  }

  protected def delta(columns: String, properties: (String, Any)*): String =
    create("default", s"($columns) using delta ${clause(properties)}")

  protected def iceberg(columns: String, properties: (String, Any)*): String =
    create("ice.db", s"($columns) using iceberg ${clause(properties)}")

  protected def clause(properties: Seq[(String, Any)]): String =
    if (properties.isEmpty) ""
    else
      properties.map { case (key, value) => s"'$key'='$value'" }
        .mkString("tblproperties (", ",", ")")

  protected def own(query: => DataFrame): Answer = answered(viaSpark(_ => query))

  /** With proof that every scan was Sluice's, and that no split fell back. */
  protected def ours(query: => DataFrame): Answer = {
    val (answer, count) = takenOverWithCounts(query)
    assert(readers(answer).forall(_.startsWith("Sluice")), answer.plan)
    assert(count("splits read natively") > 0 || answer.rows.isEmpty, answer.plan)
    assert(count("splits read by Spark") == 0)
    answer
  }

  protected def same(query: String): Answer =
    withClue(query)(assertSame(ours(spark.sql(query)), own(spark.sql(query))))

  /** Both readers must give these rows. */
  protected def expect(query: String, rows: String*): Unit =
    assert(same(query).rows == rows.sorted, query)

  /** The query must fail for `reason` unless it may fall back, and then give the format's answer. */
  protected def leftFor(reason: String, query: => DataFrame): Answer = {
    assertMentions(refused(withTakeover(Outcome.of(query))).messages, "SLUICE_UNSUPPORTED", reason)
    assertSame(mayFallBack(answered(Outcome.of(query))), own(query))
  }

  protected def mayFallBack[T](body: => T): T =
    withTakeover(withConf("spark.sluice.fallback" -> "allow")(body))

  /** What EXPLAIN says of each scan's reader. */
  protected def readers(answer: Answer): Seq[String] = Outcome.collectWithSubqueries(answer.plan) {
    case scan: FileSourceScanExec => scan.relation.fileFormat.toString
    case scan: BatchScanExec => scan.scan.description()
  }
}

private object TableSuite {
  private val tables = new AtomicInteger
}
