package io.sluice.it.general

import java.io.File
import java.sql.Timestamp

import org.apache.orc.{EncryptionAlgorithm, InMemoryKeystore}

import io.sluice.it.{OrcFiles, Outcome, SluiceSuite}
import io.sluice.spark.Sluice

/** ORC's encodings and names, and the ways in. */
class OrcSuite extends SluiceSuite {
  override protected def fileFormat = "orc"

  private def hashed(path: String): Query = _.load(path).selectExpr("sum(hash(*))", "count(*)")

  test("every codec and every kind of run, across chunks, stripes and splits") {
    val widths = (1 to 63 by 2).map(bits => s"shiftright(xxhash64(id, $bits), $bits) w$bits")
    val rows =
      s"""select id, -id * id falling, int(id / 7) repeats, xxhash64(id) whole, ${widths.mkString(
          ", ")},
      |  if(id % 97 = 0 or id % 400 = 1, xxhash64(id) % 1000000000000, pmod(hash(id), 50) - 9) outliers,
      |  tinyint(id / 3 % 128) b, if(id % 5 = 0, null, id % 3 = 0) flag, repeat(string(id), int(id % 40)) s
      |from range(9000)""".stripMargin
    for ((codec, n) <- Seq("none", "zlib", "snappy", "lzo", "lz4", "zstd").zipWithIndex) {
      val options = Map(
        "compression" -> codec,
        "orc.compress.size" -> (if (n % 2 == 0) "300" else "262144"),
        "orc.write.format" -> (if (n % 3 == 1) "0.11" else "0.12"),
        "orc.encoding.strategy" -> (if (n < 3) "SPEED" else "COMPRESSION"),
        "orc.stripe.row.count" -> "3000",
        "orc.row.index.stride" -> "1000")
      val path = write(rows, options = options)
      withConf("spark.sql.files.maxPartitionBytes" -> "300k") {
        assert(check(hashed(path)).metric("splits read natively") > 2)
        check(_.load(path).where("repeats in (5, 333, 1000, 1001)"))
      }
    }
  }

  test("one small leaf beside a heavy sibling reads under 5% of the file") {
    val heavy = "sha2(string(id), 512)"
    val path = write(
      s"select named_struct('heavy', $heavy, 'n', id % 9) s, array(named_struct('heavy', $heavy, 'n', id % 9)) a from range(50000)")
    for (leaf <- Seq("s.n", "a.n")) {
      val bytes = check(_.load(path).selectExpr(s"sum(hash($leaf))")).metric("bytes read natively")
      assert(bytes > 0 && bytes < dataFiles(path).head.length / 20, leaf)
    }
  }

  test("chunks are let go and read again under a small budget") {
    val columns = (0 until 20).map(n => s"if(id % 11 = $n, null, string(xxhash64(id, $n))) c$n")
    for (codec <- Seq("none", "snappy")) {
      val path =
        write(
          s"select ${columns.mkString(", ")} from range(30000)",
          options = Map("compression" -> codec))
      val answer = withConf("spark.sluice.memory" -> "2m")(check(hashed(path)))
      assert(answer.metric("pages let go for lack of memory") > 0)
    }
  }

  test("a struct keeps its nulls when it has none of the fields, and a default fills a column") {
    val path =
      write("select id, if(id = 0, null, named_struct('a', id)) s, array(s) l from range(2)")
    check(_.schema("s struct<b: int>, l array<struct<b: int>>, absent int").load(path))
    spark.sql(s"create table orc_defaults (id bigint) using orc location '$path'")
    spark.sql("alter table orc_defaults add column d int default 7")
    assert(checkTakeover(spark.sql("select * from orc_defaults where d = 7")).rows.size == 2)
  }

  test("an ambiguous name is refused at the top, and in a struct the last one wins") {
    val path =
      OrcFiles.write(newPath(), "a:int,A:int,s:struct<x:int,X:int>", Seq(Seq[Any](1, 2, Seq(3, 4))))
    checkRefusal(_.schema("a int").load(path))
    assert(check(_.schema("s struct<x: int>").load(path)).rows == Seq("{{4}}"))
    withConf("spark.sql.caseSensitive" -> true)(
      check(_.schema("A int, s struct<x: int>").load(path)))
  }

  test("odd names are read as ORC's reader parses them") {
    val path = OrcFiles.write(newPath(), "`a``b`:int,`c````d`:int,`e.f g`:int", Seq(Seq(1, 2, 3)))
    assert(check(_.load(path)).rows == Seq("{1,2,3}"))
  }

  test("columns bind by position in Hive's old files, and when that is forced") {
    val schema = "b bigint, s struct<y: int, x: int>, more string"
    val old = write("select id _col0, named_struct('x', 1, 'y', 2) _col1 from range(3)")
    assert(check(_.schema(schema).load(old).where("b = 1")).rows == Seq("{1,{2,1},null}"))
    check(_.schema(schema).load(old).select("s.x", "more"))
    val named = write("select id more, named_struct('x', 1, 'y', 2) b from range(3)")
    val forced: Query = _.option("orc.force.positional.evolution", true).schema(schema).load(named)
    assert(check(forced(_).where("b = 1")).rows == Seq("{1,{2,1},null}"))
    checkTakeover(forced(spark.read.format("orc")).select("s.x"))
    refused(viaSpark(_.schema("b bigint").load(old)))
    assertMentions(refused(viaSluice(_.schema("b bigint").load(old))).messages, "by position", old)
  }

  test("a CHAR loses its padding, in values and in filters") {
    for (rows <- Seq(1, 50)) {
      val values =
        Seq.fill(rows)(Seq("ab", "é  ", "", "abcdefg").map(text => Seq(text, text))).flatten
      val path = OrcFiles.write(newPath(), "c:char(5),v:varchar(4)", values)
      check(_.load(path))
      assert(check(_.load(path).where("c = '' or v = 'abcd'")).rows.size == 2 * rows)
    }
  }

  test("an instant is read although Spark has no name for it, and a union fails only its readers") {
    val path = OrcFiles.inZone("Asia/Kolkata")(
      OrcFiles.write(
        newPath(),
        "t:timestamp with local time zone,u:uniontype<int,string>",
        Seq(Seq(new Timestamp(1500), null))))
    assert(native(_.load(path).select("t")).rows == Seq("{1500000}"))
    assertMentions(refused(viaSluice(_.load(path))).messages, "SLUICE_UNREADABLE_COLUMN", "a union")
  }

  private def assertLeftToSpark(reason: String, query: Query) = {
    assertMentions(refused(viaSluice(query)).messages, "SLUICE_UNSUPPORTED", reason)
    val sparks = answered(viaSpark(query))
    withConf("spark.sluice.fallback" -> "allow") {
      assertSame(answered(viaSluice(query)), sparks)
      assertSame(answered(withTakeover(viaSpark(query))), sparks)
    }
  }

  test("ACID and encrypted files are left to Spark") {
    val events =
      "operation:int,originalTransaction:bigint,bucket:int,rowId:bigint,currentTransaction:bigint"
    val acid =
      OrcFiles.write(newPath(), s"$events,row:struct<a:int>", Seq(Seq[Any](0, 1, 0, 0, 1, Seq(5))))
    assertLeftToSpark("ACID", _.load(acid))
    val keys =
      new InMemoryKeystore().addKey("key", EncryptionAlgorithm.AES_CTR_128, new Array[Byte](16))
    val encrypted = OrcFiles.write(
      newPath(),
      "id:int,secret:int",
      Seq(Seq(1, 2), Seq(3, 4)),
      _.setKeyProvider(keys).encrypt("key:secret"))
    assertLeftToSpark("encrypted", _.load(encrypted).where("id > 1"))
  }

  test("where Spark goes row by row, all but maps are native") {
    val path = write("select id, array(id) a, map(2, id, 1, id) m from range(5)")
    for (parquetIsVectorized <- Seq(true, false))
      withConf(
        "spark.sql.codegen.wholeStage" -> false,
        "spark.sql.parquet.enableVectorizedReader" -> parquetIsVectorized) {
        checkTakeover(spark.read.orc(path).select("id", "a"))
        assertLeftToSpark("sort each map", _.load(path).where("id > 1"))
      }
    withConf("spark.sql.orc.enableVectorizedReader" -> false)(
      assertLeftToSpark("vectorized reader is off", _.load(path)))
  }

  test("takeover keeps partitions and metadata, filters in the scan, and can be verified") {
    val path = newPath()
    spark.range(100).selectExpr("id", "id % 3 p").write.partitionBy("p").orc(path)
    def query = spark.read.orc(path).where("p = 1 and id > 50").select("id", "_metadata")
    assert(!checkTakeover(query).hasFilter)
    check(_.load(path).select("p", "_metadata"))
    for (scan <- Seq(spark.read.orc(path), source.load(path))) {
      val report = Sluice.verify(scan.where("id > 50"))
      assert(report.isSame && report.sluice.rows == 49 && report.leftToSpark.isEmpty, report)
    }
  }

  test("a table and a stream USING sluice write and read ORC") {
    val path = newPath()
    spark.sql(
      s"create table orc_table (id bigint) using sluice options (fileFormat 'ORC') location '$path'")
    spark.sql("insert into orc_table select * from range(3)")
    spark.range(3, 5).write.format("sluice").option("fileFormat", "orc").mode("append").save(path)
    val expected = answered(viaSpark(_.load(path)))
    assert(expected.rows.size == 5)
    assertSame(natively(answered(Outcome.of(spark.table("orc_table")))), expected)
    withConf("spark.sql.orc.enableVectorizedReader" -> false, "spark.sluice.fallback" -> "allow")(
      assertSame(answered(Outcome.of(spark.table("orc_table"))), expected))
    val stream = spark.readStream.format("sluice").option("fileFormat", "orc").schema("id bigint")
    val running = stream.load(path).writeStream.format("memory").queryName("orc_stream").start()
    try natively(running.processAllAvailable())
    finally running.stop()
    assertSame(answered(Outcome.of(spark.table("orc_stream"))), expected)
  }

  test("files without rows, a Parquet file, and a misspelt format") {
    val path = write("select 1 a where false", write("select 1 a"))
    assert(new File(path, "empty.orc").createNewFile())
    assert(check(_.schema("a int").load(path)).rows == Seq("{1}"))
    val parquet = newPath()
    spark.range(1).write.parquet(parquet)
    assertMentions(checkRefusal(_.schema("id bigint").load(parquet)).messages, "not an ORC file")
    val misspelt = refused(viaSluice(_.option("fileFormat", "ork").load(path)))
    assertMentions(misspelt.messages, "fileFormat must be parquet or orc")
  }
}
