package io.sluice.it.matrix

import java.io.{File, FileNotFoundException}
import java.nio.file.Files

import io.sluice.it.{Outcome, SluiceSuite}

class BadInputSuite extends SluiceSuite {
  private def goodAndBad(keepChecksums: Boolean)(
      damage: Array[Byte] => Array[Byte]): (String, File) = {
    val path = write("select id from range(5000)", options = Map("compression" -> "none"))
    val bad = dataFiles(path).head
    Files.write(bad.toPath, damage(Files.readAllBytes(bad.toPath)))
    if (!keepChecksums) assert(new File(path, s".${bad.getName}.crc").delete())
    (write("select id from range(3)", path), bad)
  }

  private val damages = Seq[(String, Array[Byte] => Array[Byte])](
    "truncated" -> (_.dropRight(100)),
    "tiny" -> (_.take(5)),
    "non-Parquet" -> (_ => ("id\n1\n2\n" * 20).getBytes("UTF-8")),
    "footerless" -> (bytes => bytes.take(4) ++ bytes.takeRight(8)),
    "zeroed" -> (bytes => bytes.patch(4, new Array[Byte](100), 100)))

  for ((name, damage) <- damages)
    test(s"a $name file gives Spark's error with its path, or is skipped on request") {
      val (path, bad) = goodAndBad(keepChecksums = false)(damage)
      val query: Query = _.schema("id long").load(path)
      val (ours, sparks) = (refused(viaSluice(query)), refused(viaSpark(query)))
      assertMentions(ours.messages, bad.getName, "ignoreCorruptFiles")
      // Spark 3.5 has no condition for this, and its V1 and V2 scans wrap the cause differently.
      if (sparkIsAtLeast("4.0")) assert(ours == sparks)
      assert(check(reader => query(reader.option("ignoreCorruptFiles", true))).rows.size == 3)
    }

  test("inference over a corrupt file gives Spark's error, or skips it on request") {
    val (path, bad) = goodAndBad(keepChecksums = false)(_.dropRight(100))
    assertMentions(checkRefusal(_.option("mergeSchema", true).load(path)).messages, bad.getName)
    assert(
      check(
        _.option("mergeSchema", true).option("ignoreCorruptFiles", true).load(path)).rows.size == 3)
  }

  test("a flipped bit that Hadoop's checksums catch is not a wrong answer") {
    val (path, bad) =
      goodAndBad(keepChecksums = true)(bytes => bytes.updated(9000, (bytes(9000) ^ 1).toByte))
    refused(viaSpark(_.schema("id long").load(path)))
    assertMentions(refused(viaSluice(_.schema("id long").load(path))).messages, bad.getName, ".crc")
  }

  test("a path that does not exist is Spark's error") {
    val path = newPath()
    assertMentions(checkRefusal(_.load(path)).messages, path)
  }

  test("a file deleted after listing is Spark's error, or is skipped on request") {
    def afterDeletion(ignoreMissing: Boolean): Query = { reader =>
      val path = write("select id from range(3)", write("select id from range(3)"))
      val frame = reader.option("ignoreMissingFiles", ignoreMissing).load(path)
      assert(dataFiles(path).head.delete())
      frame
    }
    val ours = refused(viaSluice(afterDeletion(ignoreMissing = false)))
    assertMentions(ours.messages, ".parquet")
    assert(Outcome.causes(ours.error).exists(_.isInstanceOf[FileNotFoundException]))
    if (sparkIsAtLeast("4.0")) assert(ours == viaSpark(afterDeletion(ignoreMissing = false)))
    assert(check(afterDeletion(ignoreMissing = true)).rows.size == 3)
  }
}
