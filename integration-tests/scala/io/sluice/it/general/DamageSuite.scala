package io.sluice.it.general

import java.io.{ByteArrayInputStream, ByteArrayOutputStream, File, RandomAccessFile}
import java.nio.file.Files

import scala.collection.JavaConverters._
import scala.util.{Random, Try}

import org.apache.parquet.format.{FieldRepetitionType, SchemaElement, Util}

import io.sluice.harness.ProcessMemory
import io.sluice.it.{OrcFiles, Outcome, ParquetFiles, SluiceSuite}

/** Files that must not take the executor down, and failures that must not pass for damage. */
abstract class AnyDamageSuite extends SluiceSuite {

  /** The writer's options for each of the sound files. */
  protected def layouts: Seq[Map[String, String]]

  /** A directory with one row, whose list of strings `id` has this many NULLs. */
  protected def writeNullElements(count: Int): String

  private val Rows =
    s"""select id, string(id % 40) k, sha2(string(id), 256) s, cast(id / 7 as decimal(30, 4)) d, id % 3 = 0 b,
      |  timestamp_seconds(id * 999) t, if(id % 9 = 0, null, array(named_struct('x', id / 2), null)) a,
      |  map(string(id % 5), array(int(id))) m from range(${if (isOrc) 1200
      else 400})""".stripMargin

  private def mutated(bytes: Array[Byte], random: Random): Array[Byte] = {
    val at = random.nextInt(4) match {
      // ORC's indexes come first. The last quarter has Parquet's, and the footer.
      case 0 if isOrc => random.nextInt(bytes.length / 10)
      case 0 | 1 => bytes.length - 1 - random.nextInt(bytes.length / 4)
      case _ => random.nextInt(bytes.length)
    }
    random.nextInt(10) match {
      case 0 => bytes.take(at)
      case 1 => bytes.patch(at, Nil, 1 + random.nextInt(20))
      case 2 | 3 => bytes.patch(at, Array(0xfe, 0xff, 0xff, 0xff, 0x07).map(_.toByte), 5)
      case 4 | 5 => bytes.updated(at, (bytes(at) ^ 1 << random.nextInt(8)).toByte)
      case _ => bytes.updated(at, random.nextInt(256).toByte)
    }
  }

  test("1,000 mutated files each give rows or an error with the path, under a cap on memory") {
    val originals =
      layouts.map(options =>
        Files.readAllBytes(dataFiles(write(Rows, options = options)).head.toPath))
    val (directory, random) = (new File(newPath()), new Random(9))
    assert(directory.mkdirs())
    for (n <- 0 until 1000)
      Files.write(
        new File(directory, s"mutant$n.$fileFormat").toPath,
        mutated(originals(n % originals.size), random))

    val table = source.schema(spark.sql(Rows).schema).load(directory.getPath)
    // The second query jumps by the indexes, and fetches ahead by them.
    for ((condition, route) <- Seq(
        "id in (5, 333) or k = '7' or id > 250" -> "auto",
        "id in (333, 1100)" -> "hadoop")) {
      // One file for each task, which can then catch its failure.
      val outcomes =
        withConf("spark.sql.files.openCostInBytes" -> "1g", "spark.sluice.storage.route" -> route) {
          val rows = table.where(condition).queryExecution.toRdd
          ProcessMemory.capped(1024)(rows.mapPartitions(DamageSuite.failureOf).collect())
        }
      val failures = outcomes.flatten
      assert(outcomes.length == 1000 && failures.length > 200 && failures.length < 900)
      // A damaged decimal can have too many digits, which Spark finds only above the scan, with any reader.
      for (failure <- failures if !failure.startsWith("org.apache.spark.SparkArithmeticException"))
        assert(failure.contains("mutant") && !failure.contains("SLUICE_INTERNAL"), failure)
    }
  }

  test("a small file with a row too large for memory fails the query, and not the executor") {
    val path = writeNullElements(1 << 27)
    val refusal = ProcessMemory.capped(700)(refused(viaSluice(_.load(path))))
    assertMentions(refusal.messages, "SLUICE_OUT_OF_MEMORY", path, "column id")
  }

  test("a row of millions of values is read where there is memory for it") {
    val path = writeNullElements(6000000)
    assert(check(_.load(path).selectExpr("size(id)", "id[5999999]")).rows.size == 1)
  }

  protected def skipping(path: String): Query =
    _.option("ignoreCorruptFiles", true).schema("id long").load(path)

  protected def assertNeverSkipped(path: String, words: String*): Unit = {
    assertMentions(refused(viaSluice(skipping(path))).messages, words: _*)
    assertMentions(refused(withTakeover(viaSpark(skipping(path)))).messages, words: _*)
  }

  test("a panic fails the query, even under ignoreCorruptFiles") {
    val path = write("select 1L id", s"${newPath()}/sluice-must-panic")
    assertNeverSkipped(path, "SLUICE_INTERNAL_ERROR", "asked for a panic")
  }

  test("a file that is cut short is skipped under ignoreCorruptFiles, as in Spark") {
    val path = write("select 2L id", write("select 1L id"))
    val file = dataFiles(path).head
    rewrite(file)(_.dropRight(5))
    assert(check(skipping(path)).rows.size == 1)
    assertMentions(checkRefusal(_.schema("id long").load(path)).messages, file.getName)
  }
}

class OrcDamageSuite extends AnyDamageSuite {
  override protected def fileFormat = "orc"

  override protected def layouts =
    for (codec <- Seq("none", "snappy", "zstd", "zlib", "lz4", "lzo");
      version <- Seq("0.11", "0.12"))
      yield Map(
        "compression" -> codec,
        "orc.write.format" -> version,
        "orc.row.index.stride" -> "1000",
        "orc.bloom.filter.columns" -> "id")

  override protected def writeNullElements(count: Int) =
    OrcFiles.write(newPath(), "id:array<string>", Seq(Seq(OrcFiles.NullElements(count))))

  test("a dictionary too large for memory fails the query, and not the executor") {
    val file = dataFiles(write("select 'a' id")).head
    rewrite(file)(_ => OrcFiles.withEmptyEntries(1 << 27))
    val refusal = ProcessMemory.capped(700)(refused(viaSluice(_.load(file.getPath))))
    assertMentions(refusal.messages, "SLUICE_OUT_OF_MEMORY", file.getName, "column id")
  }
}

class DamageSuite extends AnyDamageSuite {
  override protected def layouts =
    for (codec <- Seq("none", "snappy", "zstd", "gzip", "lz4"); version <- Seq("v1", "v2"))
      yield Map(
        "compression" -> codec,
        "parquet.writer.version" -> version,
        "parquet.page.row.count.limit" -> "100",
        "parquet.bloom.filter.enabled#id" -> "true",
        "parquet.bloom.filter.expected.ndv#id" -> "400")

  override protected def writeNullElements(count: Int) =
    ParquetFiles.writeNullElements(newPath(), count)

  test("a lack of memory fails the query, even under ignoreCorruptFiles") {
    // A sound page whose values are followed by a hole of nearly 2 GiB.
    val file =
      dataFiles(write("select id from range(3)", options = Map("compression" -> "none"))).head
    val (bytes, vast) = (Files.readAllBytes(file.toPath), 2000 << 20)
    val (body, start) =
      (new ByteArrayInputStream(bytes, 4, bytes.length), new ByteArrayOutputStream)
    Util.writePageHeader(
      Util.readPageHeader(body).setCompressed_page_size(vast).setUncompressed_page_size(vast),
      start)
    val rest = bytes.takeRight(body.available)
    val out = new RandomAccessFile(file, "rw")
    try {
      out.write(bytes.take(4) ++ start.toByteArray ++ rest)
      out.seek(vast + 1000L)
      out.write(rest)
    } finally out.close()
    assert(new File(file.getParent, s".${file.getName}.crc").delete())
    ProcessMemory.capped(700)(
      assertNeverSkipped(file.getPath, "SLUICE_OUT_OF_MEMORY", file.getName, "column id"))
  }

  test("a schema 100,000 deep is refused at once") {
    val file = dataFiles(write("select 1L id")).head
    ParquetFiles.editFooter(file) { footer =>
      val group =
        new SchemaElement("g").setNum_children(1).setRepetition_type(FieldRepetitionType.OPTIONAL)
      footer.getSchema.addAll(1, Seq.fill(100000)(group).asJava): Unit
    }
    assertNeverSkipped(file.getPath, file.getName, "schemas over 250 deep")
  }

  test("an absurd count of rows is not believed by a query that reads no column") {
    val file = dataFiles(write("select 1L id")).head
    ParquetFiles.editFooter(file)(_.getRow_groups.get(0).setNum_rows(1L << 60): Unit)
    val refusal = refused(viaSluice(_.schema("id long").load(file.getPath).selectExpr("count(*)")))
    assertMentions(refusal.messages, file.getName, "more rows than any of its columns")
  }
}

private object DamageSuite {
  def failureOf(rows: Iterator[Any]): Iterator[Option[String]] =
    Iterator(Try(rows.size).failed.toOption.map(Outcome.causes(_).mkString("\n")))
}
