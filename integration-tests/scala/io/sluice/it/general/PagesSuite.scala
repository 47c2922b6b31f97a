package io.sluice.it.general

import java.io.File
import java.nio.file.Files

import scala.collection.JavaConverters._

import org.apache.parquet.format.{CompressionCodec, FileMetaData}

import io.sluice.it.{ParquetFiles, SluiceSuite}
import io.sluice.it.ParquetFiles.chunks

/** Checksums, and the footers that old writers got wrong. */
class PagesSuite extends SluiceSuite {
  private val rows = "select int(id % 10) n, string(id % 300) s from range(20000)"

  private def edited(options: (String, String)*)(edit: FileMetaData => Unit) = {
    val path = write(rows, options = Map("parquet.block.size" -> "12000") ++ options)
    ParquetFiles.editFooter(dataFiles(path).head)(edit)
    path
  }

  private def checkInSplits(path: String) = withConf("spark.sql.files.maxPartitionBytes" -> 9000)(
    assert(check(_.load(path)).rows.size == 20000))

  test("a dictionary offset of 0 for none") {
    checkInSplits(
      edited("parquet.enable.dictionary" -> "false")(
        chunks(_).foreach(_.setDictionary_page_offset(0))))
  }

  test("a data offset that points at the dictionary") {
    checkInSplits(edited()(chunks(_).filter(_.isSetDictionary_page_offset).foreach { chunk =>
      chunk.setData_page_offset(chunk.getDictionary_page_offset).unsetDictionary_page_offset()
    }))
  }

  test("row groups with a wrong offset, no size and no writer") {
    checkInSplits(edited() { footer =>
      footer.unsetCreated_by()
      footer.getRow_groups.asScala.foreach(_.setFile_offset(4).unsetTotal_compressed_size())
    })
  }

  test("a chunk size that leaves out the dictionary's header") {
    val path = edited() { footer =>
      val lastColumn = chunks(footer).filter(_.getPath_in_schema.contains("s"))
      lastColumn.foreach(chunk =>
        chunk.setTotal_compressed_size(chunk.getTotal_compressed_size - 15))
    }
    // Whether Spark copes depends on how its Hadoop reads ranges.
    assertSame(native(_.load(path)), answered(viaSpark(_ => spark.sql(rows))))
  }

  test("page checksums are verified on request") {
    val path = write(
      "select id from range(5000)",
      options = Map("compression" -> "none", "parquet.enable.dictionary" -> "false"))
    val verifying: Query = _.option("parquet.page.verify-checksum.enabled", true).load(path)
    check(verifying)
    val file = dataFiles(path).head
    val bytes = Files.readAllBytes(file.toPath)
    Files.write(file.toPath, bytes.updated(9000, (bytes(9000) ^ 1).toByte))
    assert(new File(path, s".${file.getName}.crc").delete())
    check(_.load(path))
    refused(viaSpark(verifying))
    assertMentions(
      refused(viaSluice(verifying)).messages,
      file.getName,
      "column id",
      "does not match its checksum")
  }

  test("LZO, and delta strings from before parquet-mr 1.8, are left to Spark with a reason") {
    val lzo = edited()(chunks(_).last.setCodec(CompressionCodec.LZO): Unit)
    assertMentions(refused(viaSluice(_.load(lzo))).messages, "SLUICE_UNSUPPORTED", "LZO")
    check(_.load(lzo).select("n"))
    val old = edited("parquet.writer.version" -> "v2", "parquet.enable.dictionary" -> "false") {
      _.setCreated_by("parquet-mr version 1.7.0 (build abc)"): Unit
    }
    assertMentions(refused(viaSluice(_.load(old))).messages, "SLUICE_UNSUPPORTED", "before 1.8")
  }
}
