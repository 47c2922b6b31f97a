package io.sluice.it.general

import io.sluice.it.SluiceSuite

class CodecSuite extends SluiceSuite {
  test("one directory mixes every codec") {
    val path = newPath()
    for (codec <- Seq("none", "snappy", "gzip", "lz4", "lz4_raw", "zstd")) {
      write(
        s"select id, '$codec' codec, array(string(id), null) a from range(2000)",
        path,
        Map("compression" -> codec))
    }
    assert(check(_.load(path)).metric("splits read natively") == 6)
  }

  // Spark's vectorized reader takes these strings from the wrong place in its buffer.
  test("uncompressed V2 pages of DELTA_BYTE_ARRAY read as they were written") {
    val rows = "select id, array(string(id), null) a from range(2000)"
    val path = write(rows, options = Map("compression" -> "none", "parquet.writer.version" -> "v2"))
    assertSame(native(_.load(path)), answered(viaSpark(_ => spark.sql(rows))))
  }

  test("lz4 pages over 256 KiB") {
    val path = write(
      "select repeat(sha2(string(id), 512), 3) s from range(9000)",
      options = Map("compression" -> "lz4"))
    val pages = check(_.load(path)).metric("pages decompressed")
    assert(9000 * 384 / pages > 256 * 1024)
  }
}
