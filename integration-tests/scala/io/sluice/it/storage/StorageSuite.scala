package io.sluice.it.storage

import java.io.File

import org.apache.hadoop.fs.{FileSystem, Path}
import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.execution.FileSourceScanExec
import org.apache.spark.sql.functions.{col, udf}

import io.sluice.it.{Answer, Outcome, SluiceSuite}

/** The queries that must give Spark's answers on every kind of storage. */
abstract class StorageSuite extends SluiceSuite {
  protected val NativeFetches = "fetches by the native client"
  protected val HadoopFetches = "fetches through Hadoop"
  protected val Schema = "id bigint, k int, s struct<text: string, list: array<bigint>>"

  private def rows(from: Int, until: Int) =
    s"""select id, int(id % 7) k,
       |  named_struct('text', sha2(string(id), 256), 'list', sequence(id, id + id % 3)) s
       |from range($from, $until)""".stripMargin

  /** One file of several row groups with many pages, and then small ones. */
  protected lazy val local: String = {
    val layout = Map(
      "parquet.block.size" -> "1500000",
      "parquet.page.row.count.limit" -> "2000",
      "parquet.bloom.filter.enabled#id" -> "true")
    val path = write(rows(0, 80000), options = layout)
    spark.sql(rows(80000, 82000)).repartition(11).write.mode("append").parquet(path)
    path
  }

  protected val queries: Seq[String] = Seq(
    "select bit_xor(xxhash64(id, k, s)) from t",
    "select count(*), max(id) from t",
    "select k, sum(id) from t group by k",
    "select * from t where id in (5, 61234, 81000)",
    "select id, s.list from t where id between 30000 and 30100 and k = 3",
    "select id from t where s.text like '%abcd%'",
    "select count(*) from (select * from t limit 10)")

  protected def over(path: String, sql: String): Query = { reader =>
    reader.schema(Schema).load(path).createOrReplaceTempView("t")
    spark.sql(sql)
  }

  /** As a source and by takeover. `fetches` names the route that must have been taken. */
  protected def checkQueries(path: String, fetches: String): Unit =
    for (sql <- queries; splitBytes <- Seq("1g", "900k"))
      withConf("spark.sql.files.maxPartitionBytes" -> splitBytes) {
        withClue(s"$sql: ") {
          val sparks = answered(viaSpark(over(path, sql)))
          assertRoute(assertSame(native(over(path, sql)), sparks), fetches)
          val takenOver = natively(withTakeover(answered(Outcome.of(over(path, sql)(spark.read)))))
          val scans = Outcome.collect(assertSame(takenOver, sparks).plan) {
            case scan: FileSourceScanExec => scan.executeColumnar().getClass.getSimpleName
          }
          assert(scans.toSet == Set("LookAheadRDD"))
        }
      }

  protected def assertRoute(answer: Answer, fetches: String): Unit =
    assert(Seq(NativeFetches, HadoopFetches).filter(answer.metric(_) > 0) == Seq(fetches)): Unit

  protected def copy(from: File, fileSystem: FileSystem, to: String): Unit = {
    val out = fileSystem.create(new Path(to))
    try org.apache.commons.io.FileUtils.copyFile(from, out): Unit
    finally out.close()
  }

  protected def checkOddNames(fileSystem: FileSystem, root: String, fetches: String): Unit =
    checkOddNames(root, fetches)((file, name) => copy(file, fileSystem, s"$root/$name"))

  protected def checkOddNames(root: String, fetches: String)(put: (File, String) => Unit): Unit = {
    val names = Seq("a b", "50%", "%41", "#1", "a+b", "żółć 表", "a&b=c?")
    val file = dataFiles(local).minBy(_.length)
    names.foreach(name => put(file, s"odd/$name/$name.parquet"))
    def all(reader: org.apache.spark.sql.DataFrameReader) =
      reader
        .option("recursiveFileLookup", true)
        .load(s"$root/odd")
        .selectExpr("id", "_metadata.file_path", "input_file_name()")
    val answer = check(all)
    assertRoute(answer, fetches)
    assert(answer.metric("splits read natively") == names.size)
    checkTakeover(all(spark.read)): Unit
  }

  /** `replace` runs once the first rows of `path`, which must be a large file, have arrived. */
  protected def replacedMidway(path: String)(replace: => Unit): Outcome = {
    // With so little memory, the later row groups cannot have been fetched by then.
    withConf("spark.sluice.memory" -> "1m", "spark.sql.files.minPartitionNum" -> 1) {
      viaSluice { reader =>
        val data = reader.schema(Schema).option("ignoreCorruptFiles", true).load(path)
        StorageSuite.withMidway(data)(replace)
      }
    }
  }

  protected def assertReplaced(outcome: Outcome, path: String): Unit = {
    val refusal = refused(outcome)
    assert(refusal.conditions == Seq("SLUICE_STORAGE_FAILED"))
    assertMentions(
      refusal.messages,
      new Path(path).toString,
      "was replaced while it was being read")
  }

  protected def largeFile: File = dataFiles(local).maxBy(_.length)

  /** As long as the large file, with other bytes in its pages. */
  protected lazy val lookalike: File = {
    val bytes = java.nio.file.Files.readAllBytes(largeFile.toPath)
    java.util.Arrays.fill(bytes, 4, bytes.length * 9 / 10, 0: Byte)
    java.nio.file.Files.write(new File(newPath()).toPath, bytes).toFile
  }
}

object StorageSuite {
  @volatile private var midway: () => Unit = () => ()

  /** `action` runs when the row with the id 0 arrives. */
  def withMidway(data: DataFrame)(action: => Unit): DataFrame = {
    midway = () => action
    data.where(runsMidway(col("id")))
  }

  private val runsMidway = udf { (id: Long) =>
    if (id == 0) midway()
    true
  }
}
