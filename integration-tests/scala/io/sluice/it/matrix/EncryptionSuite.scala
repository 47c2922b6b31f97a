package io.sluice.it.matrix

import java.io.File
import java.nio.charset.StandardCharsets.UTF_8
import java.nio.file.Files

import scala.collection.JavaConverters._
import scala.util.Random

import org.apache.commons.io.FileUtils
import org.apache.parquet.column.ParquetProperties.WriterVersion
import org.apache.parquet.crypto._
import org.apache.parquet.crypto.keytools.KeyToolkit
import org.apache.parquet.hadoop.metadata.{ColumnPath, CompressionCodecName}

import io.sluice.it._

class EncryptionSuite extends SluiceSuite {
  private val Keys = Seq(
    "footer" -> "sixteen byte key",
    "id" -> "a key of twenty-four byt",
    "text" -> "a key that has thirty-two bytes!")
  private val options = KeysFromOptions.options(Keys: _*)
  private val Schema = "id long, text string, open int, list array<int>"

  /** The columns `id` and `text` have keys of their own, unless it is `uniform`. */
  private def encrypted(
      rows: Int = 9000,
      uniform: Boolean = false,
      configure: ParquetFiles.Builder => ParquetFiles.Builder = identity)(
      choose: FileEncryptionProperties.Builder => FileEncryptionProperties.Builder) = {
    val columns = Keys.tail.map { case (name, key) =>
      ColumnPath.get(name) -> ColumnEncryptionProperties
        .builder(name)
        .withKey(key.getBytes(UTF_8))
        .withKeyID(name)
        .build()
    }
    val footer =
      FileEncryptionProperties.builder(Keys.head._2.getBytes(UTF_8)).withFooterKeyID("footer")
    val properties =
      choose(if (uniform) footer else footer.withEncryptedColumns(columns.toMap.asJava)).build()
    ParquetFiles.write(
      newPath(),
      "required int64 id; optional binary text (UTF8); required int32 open; repeated int32 list;",
      (0 until rows).map(n =>
        Seq[Any](
          2L * n,
          if (n % 9 == 0) null else s"text ${n % 50}",
          n,
          ParquetFiles.Repeated(0 until n % 3: _*))),
      builder =>
        configure(
          builder
            .withEncryption(properties)
            .withPageRowCountLimit(300)
            .withRowGroupSize(40000L)
            .withBloomFilterEnabled("id", true)
            .withBloomFilterNDV("id", 3000L)
            .withCompressionCodec(CompressionCodecName.SNAPPY)))
  }

  private def read(path: String, settings: Map[String, String] = options): Query =
    _.options(settings).schema(Schema).load(path)

  /** parquet-java's errors have no condition, so their classes must agree. */
  private def checkSameError(query: Query) = {
    def crypto(refusal: Refusal) =
      Outcome
        .causes(refusal.error)
        .collect { case error: ParquetCryptoRuntimeException => error.getClass.getName }
        .lastOption
    val (ours, sparks) = (refused(viaSluice(query)), refused(viaSpark(query)))
    assert(
      ours == sparks && crypto(ours).nonEmpty && crypto(ours) == crypto(sparks),
      (ours, sparks))
    assert(!Keys.exists { case (_, key) => ours.messages.contains(key) })
  }

  for (cipher <- ParquetCipher.values; isFooterPlain <- Seq(false, true);
    version <- WriterVersion.values)
    test(
      s"$cipher, ${if (isFooterPlain) "a signed" else "an encrypted"} footer and pages of $version") {
      for (uniform <- Seq(false, true)) {
        val path = encrypted(uniform = uniform, configure = _.withWriterVersion(version)) {
          builder =>
            (if (isFooterPlain) builder.withPlaintextFooter() else builder).withAlgorithm(cipher)
        }
        val all = read(path, options + ("parquet.page.verify-checksum.enabled" -> "true"))
        withConf("spark.sql.files.maxPartitionBytes" -> 30000)(
          check(all(_).select("*", "_metadata.row_index")))
        val few = check(all(_).where("id in (8, 5000, 5002, 17000)"))
        assert(few.rows.size == 4 && few.metric("rows decoded") < 2000)
        // Only a bloom filter can rule these out, and it may pass some.
        assert((5001 to 5019 by 2).exists(id =>
          check(all(_).where(s"id = $id")).metric("rows decoded") == 0))
        checkTakeover(all(spark.read.format("parquet")).where("open % 1000 = 999"))
      }
    }

  test("a column's key is needed only to read that column") {
    val some = KeysFromOptions.options(Keys.filter(_._1 != "id"): _*)
    for (path <- Seq(encrypted()(identity), encrypted()(_.withPlaintextFooter()))) {
      KeysFromOptions.asked.clear()
      withConf("spark.sql.files.maxPartitionBytes" -> 30000)(
        native(read(path, some)(_).select("text", "open")))
      assert(KeysFromOptions.asked.asScala.toSet == Set("footer", "text"))
      check(read(path, some)(_).select("text", "open"))
      check(read(path, some)(_).groupBy().count())
      checkSameError(read(path, some))
      val pruned: Query = read(path, some)(_).where("open < 0")
      assertSame(native(pruned), answered(Outcome.of(pruned(spark.read.format("parquet")))))
    }
  }

  test("without keys, only the plain columns under a plain footer are read") {
    val signed = read(encrypted()(_.withPlaintextFooter()), Map.empty)
    check(signed(_).select("open", "list"))
    checkSameError(signed)
    checkSameError(read(encrypted()(identity), Map.empty)(_).select("open"))
  }

  test("a wrong key, and a prefix that is wrong or missing") {
    for (path <- Seq(encrypted()(identity), encrypted()(_.withPlaintextFooter()));
      name <- Seq("footer", "text"))
      checkSameError(read(path, options + (s"test.key.$name" -> "the wrong key!!!")))
    val prefix = "table".getBytes(UTF_8)
    val (stored, hidden) = (
      encrypted()(_.withAADPrefix(prefix)),
      encrypted()(_.withAADPrefix(prefix).withoutAADPrefixStorage()))
    check(read(stored))
    check(read(hidden, options + ("test.prefix" -> "table")))
    checkSameError(read(hidden))
    Seq(stored, hidden).foreach(path =>
      checkSameError(read(path, options + ("test.prefix" -> "other"))))
  }

  test("a factory that forbids plain files is obeyed") {
    val path = write("select 1L id")
    checkSameError(read(path))
    check(read(path, options + ("test.plain" -> "true")))
  }

  test("a changed byte is an error wherever it is one in Spark") {
    val random = new Random(1)
    for (path <- Seq(
        encrypted(200, uniform = true)(identity),
        encrypted(200, uniform = true)(_.withPlaintextFooter()))) {
      val (sound, bytes) = (native(read(path)), Files.readAllBytes(dataFiles(path).head.toPath))
      val failures = (1 to 20).count { _ =>
        val (copy, at) = (newPath(), random.nextInt(bytes.length))
        FileUtils.writeByteArrayToFile(
          new File(copy, "a.parquet"),
          bytes.updated(at, (bytes(at) ^ 1).toByte))
        (viaSluice(read(copy)), viaSpark(read(copy))) match {
          case (ours: Answer, _) => assertSame(ours, sound).rows.isEmpty
          case (ours: Refusal, sparks) => withClue(s"byte $at")(assert(ours == sparks)); true
        }
      }
      assert(failures >= 3)
    }
  }

  test("Spark's own writer, with the stock factory and a KMS") {
    val kms = KmsFromOptions.options(Keys: _*)
    for (isInternal <- Seq(true, false)) {
      val written = Map(
        "parquet.encryption.footer.key" -> "footer",
        "parquet.encryption.column.keys" -> "id:id,s.a;text:text",
        "parquet.encryption.key.material.store.internally" -> isInternal.toString)
      val path = write(
        "select id, uuid() text, named_struct('a', id, 'b', 1) s from range(5000)",
        options = kms ++ written)
      check(_.options(kms).load(path).where("s.a > 100"))
      checkTakeover(spark.read.options(kms).parquet(path).selectExpr("max(text)"))
    }
  }

  test("the public files, if they are beside the checkout") {
    val directory = new File(sys.props("sluice.root"), "../shared/parquet-testing-features/data")
    assume(directory.isDirectory, s"$directory does not exist")
    KeyToolkit.removeCacheEntriesForAllTokens()
    val short =
      Seq("kf" -> "0123456789012345", "kc1" -> "1234567890123450", "kc2" -> "1234567890123451")
    val long = ("kf" -> "01234567890123456789012345678901") +: (1 to 8).map(n =>
      s"kc$n" -> s"1234567890123456789012345678901${n + 1}")
    val files = FileUtils.listFiles(directory, Array("encrypted"), true).asScala
    assert(files.size == 13)
    for (file <- files) withClue(file) {
      val keys = if (file.getParent.endsWith("aes256")) long else short
      val factory =
        if (file.getName.startsWith("external")) KmsFromOptions.options(keys: _*)
        else KeysFromOptions.options(keys: _*)
      val prefix =
        if (file.getName.contains("disable_aad")) Map("test.prefix" -> "tester")
        else Map.empty[String, String]
      val columns =
        if (file.getName.startsWith("external")) "integers int, strings string"
        else if (file.getName.contains("bloom"))
          "double_field double, float_field float, int32_field int, name string"
        else
          "boolean_field boolean, int32_field int, double_field double, float_field float, ba_field binary, flba_field binary"
      assert(
        check(
          _.options(factory ++ prefix).schema(columns).load(file.getPath)).rows.distinct.size > 9)
    }
  }
}
