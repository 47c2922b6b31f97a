package io.sluice.it

import java.io.File
import java.nio.file.Files
import java.util.UUID

import scala.collection.JavaConverters._

import org.apache.commons.io.FileUtils
import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.Path
import org.apache.parquet.hadoop.ParquetFileReader
import org.apache.parquet.hadoop.metadata.ColumnChunkMetaData
import org.apache.parquet.hadoop.util.HadoopInputFile
import org.apache.spark.SPARK_VERSION
import org.apache.spark.sluice.StageCounters
import org.apache.spark.sql.{DataFrame, DataFrameReader, SparkSession}
import org.scalatest.funsuite.AnyFunSuite

import io.sluice.harness.TableFormats

/** The base of every suite. The oracle is always the running Spark's own reader. */
abstract class SluiceSuite extends AnyFunSuite {
  protected lazy val spark: SparkSession = SluiceSuite.session

  /** Of the files that the suite writes and reads. */
  protected def fileFormat: String = "parquet"

  protected def isOrc: Boolean = fileFormat == "orc"

  /** A query over a reader whose format has been set. */
  protected type Query = DataFrameReader => DataFrame

  protected def sparkIsAtLeast(line: String): Boolean = SPARK_VERSION >= line

  /** A path that does not exist yet, and is deleted when the run ends. */
  protected def newPath(): String =
    Files.createTempDirectory(SluiceSuite.scratch, "").resolve("data").toString

  /** Writes the rows of a SQL query with Spark, as one more file in `path`. */
  protected def write(
      sql: String,
      path: String = newPath(),
      options: Map[String, String] = Map.empty): String = {
    spark.sql(sql).coalesce(1).write.options(options).mode("append").format(fileFormat).save(path)
    path
  }

  /** A file that the fixtures program wrote. */
  protected def fixture(name: String): String =
    s"${sys.props("sluice.root")}/fixtures/data/$name.parquet"

  /** A file whose writer gets its metadata wrong. */
  protected def falseFile(name: String): String =
    s"${sys.props("sluice.root")}/fixtures/writers/$name"

  protected def dataFiles(path: String): Seq[File] = FileUtils
    .listFiles(new File(path), Array(fileFormat), true)
    .toArray(Array.empty[File])
    .toSeq
    .sorted

  protected def columnChunks(file: File): Seq[ColumnChunkMetaData] = {
    val reader =
      ParquetFileReader.open(HadoopInputFile.fromPath(new Path(file.toURI), new Configuration))
    try reader.getRowGroups.asScala.toSeq.flatMap(_.getColumns.asScala)
    finally reader.close()
  }

  /** Also drops its checksums, which would no longer match. */
  protected def rewrite(file: File)(change: Array[Byte] => Array[Byte]): Unit = {
    Files.write(file.toPath, change(Files.readAllBytes(file.toPath)))
    Files.delete(file.toPath.resolveSibling(s".${file.getName}.crc"))
  }

  protected def withConf[T](settings: (String, Any)*)(body: => T): T = {
    val before = spark.conf.getAll
    settings.foreach { case (key, value) => spark.conf.set(key, value.toString) }
    try body
    finally
      settings.foreach { case (key, _) =>
        before.get(key).fold(spark.conf.unset(key))(spark.conf.set(key, _))
      }
  }

  /** With pushdown off, because Spark's pushdown loses rows. */
  protected def viaSpark(query: Query): Outcome =
    withConf(s"spark.sql.$fileFormat.filterPushdown" -> false)(
      Outcome.of(query(spark.read.format(fileFormat))))

  protected def source: DataFrameReader =
    if (isOrc) spark.read.format("sluice").option("fileFormat", "orc")
    else spark.read.format("sluice")

  protected def viaSluice(query: Query): Outcome = Outcome.of(query(source))

  protected def answered(outcome: Outcome): Answer = outcome match {
    case answer: Answer => answer
    case refusal: Refusal => fail("The query failed", refusal.error)
  }

  protected def refused(outcome: Outcome): Refusal = outcome match {
    case refusal: Refusal => refusal
    case answer: Answer => fail(s"The query should have failed, but gave ${answer.rows.take(3)}")
  }

  /** Sluice's answer, with proof that every split was read natively. */
  protected def native(query: Query): Answer = {
    val answer = answered(viaSluice(query))
    assert(answer.metric("splits read natively") > 0, s"No native read in\n${answer.plan}")
    assert(answer.metric("splits read by Spark") == 0)
    answer
  }

  /** Checks that Sluice natively gives Spark's answer. */
  protected def check(query: Query): Answer = assertSame(native(query), answered(viaSpark(query)))

  /** The result of `body`, with proof that a V1 scan in it read natively and none fell back. */
  protected def natively[T](body: => T): T = {
    val (result, counters) = StageCounters.during(spark.sparkContext)(body)
    assert(
      counters("Sluice: splits read natively") > 0 && counters("Sluice: splits read by Spark") == 0)
    result
  }

  protected def withTakeover[T](body: => T): T = withConf("spark.sluice.enabled" -> true)(body)

  /** With each of Sluice's counts by its label, whether a V1 or a V2 scan has made it. */
  protected def takenOverWithCounts(query: => DataFrame): (Answer, String => Long) = {
    val (answer, counters) =
      StageCounters.during(spark.sparkContext)(withTakeover(answered(Outcome.of(query))))
    (answer, label => counters(label) + counters(s"Sluice: $label"))
  }

  /** Checks that a query of Spark's own source gives the same answer when taken over. */
  protected def checkTakeover(query: => DataFrame): Answer =
    assertSame(natively(withTakeover(answered(Outcome.of(query)))), answered(viaSpark(_ => query)))

  /** Checks the source, takeover, and a table `USING sluice` without takeover. */
  protected def checkEveryWay(path: String)(query: DataFrame => DataFrame): Answer = {
    checkTakeover(query(spark.read.format(fileFormat).load(path)))
    val table = s"t${UUID.randomUUID.toString.replace("-", "")}"
    spark.sql(s"create table $table using sluice options (path '$path', fileFormat '$fileFormat')")
    try
      assertSame(
        natively(answered(Outcome.of(query(spark.table(table))))),
        check(reader => query(reader.load(path))))
    finally spark.sql(s"drop table $table"): Unit
  }

  /** Checks that Sluice fails as Spark does. */
  protected def checkRefusal(query: Query): Refusal = {
    val (ours, sparks) = (refused(viaSluice(query)), refused(viaSpark(query)))
    assert(ours == sparks)
    ours
  }

  protected def assertSame(ours: Answer, sparks: Answer): Answer = {
    assert(ours.schema == sparks.schema)
    if (ours.rows != sparks.rows) {
      def only(a: Answer, b: Answer) =
        s"${a.rows.size} rows, among them\n  ${a.rows.diff(b.rows).take(3).mkString("\n  ")}"
      fail(
        s"Reading ${ours.schema}\nSluice has ${only(ours, sparks)}\nSpark has ${only(sparks, ours)}")
    }
    ours
  }

  protected def assertMentions(text: String, parts: String*): Unit =
    parts.foreach(part => assert(text.contains(part), s"'$part' is not in: $text"))
}

object SluiceSuite {
  private val scratch = Files.createTempDirectory("sluice-tests")
  sys.addShutdownHook(FileUtils.deleteQuietly(scratch.toFile): Unit)

  private lazy val session = SparkSession
    .builder()
    .master("local[2]")
    .config("spark.ui.enabled", false)
    .config("spark.sql.shuffle.partitions", 2L)
    // So that every scan reserves from Spark, and a reservation that outlives its task fails it.
    .config("spark.memory.offHeap.enabled", true)
    .config("spark.memory.offHeap.size", "1g")
    .config("spark.buffer.pageSize", "1m")
    .config("spark.unsafe.exceptionOnMemoryLeak", true)
    // A job that lists a few dozen local folders takes longer than the query.
    .config("spark.sql.sources.parallelPartitionDiscovery.threshold", 10000L)
    .config("spark.sql.warehouse.dir", scratch.resolve("warehouse").toString)
    .config("spark.hadoop.fs.elsewhere.impl", classOf[ElsewhereFileSystem].getName)
    .config("spark.delta.logStore.elsewhere.impl", "io.delta.storage.LocalLogStore")
    .config(TableFormats.settings(scratch.resolve("iceberg").toString))
    // Most of a Delta test's time goes to its log, and to compiling the same code for it again.
    .config("spark.databricks.delta.incremental.commit.forceVerifyInTests", false)
    .config("spark.databricks.delta.allFilesInCrc.enabled", false)
    .config("spark.sql.codegen.cache.maxEntries", 1000L)
    // Off unless takeover is the subject, so that `read.parquet` is the oracle.
    .config("spark.sluice.enabled", false)
    .config("spark.sluice.fallback", "error")
    .config("spark.sluice.metrics", "all")
    .getOrCreate()
}
