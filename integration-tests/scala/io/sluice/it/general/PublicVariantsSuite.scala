package io.sluice.it.general

import java.io.File
import java.nio.file.Files

import io.sluice.it.{Answer, Outcome, Refusal, SluiceSuite}

/** The shredded variants of apache/parquet-testing, if they are beside the checkout. */
class PublicVariantsSuite extends SluiceSuite {
  private val directory =
    new File(sys.props("sluice.root"), "../shared/parquet-testing-features/shredded_variant")

  test("each is read as Spark reads it, or refused as Spark refuses it") {
    assume(directory.isDirectory && sparkIsAtLeast("4.1"), s"it needs Spark 4.1 and $directory")
    val answers = dataFiles(directory.getPath).map { file =>
      withClue(file.getName) {
        def query = spark.read
          .schema("id int, var variant")
          .parquet(file.getPath)
          .selectExpr(
            "var",
            "try_variant_get(var, '$.b', 'string')",
            "try_variant_get(var, '$[1]', 'variant')")
        viaSpark(_ => query) match {
          case sparks: Answer =>
            Some(assertSame(natively(withTakeover(answered(Outcome.of(query)))), sparks))
          case sparks: Refusal =>
            withTakeover(withConf("spark.sluice.fallback" -> "allow")(Outcome.of(query))) match {
              case ours: Refusal => assert(ours == sparks)
              case _: Answer => checkUuid(file)
            }
            None
        }
      }
    }
    assert(answers.flatten.size > 100)
  }

  /** Spark's variant has UUIDs, but its reader cannot open a file that shreds them. */
  private def checkUuid(file: File) = {
    val expected =
      Files.readAllBytes(new File(file.getPath.replace(".parquet", "_row-0.variant.bin")).toPath)
    val text = native(
      _.schema("var variant").load(file.getPath).selectExpr("replace(string(var), '-')")).rows
    assert(text == Seq(expected.takeRight(16).map(byte => f"$byte%02x").mkString("{'", "", "'}")))
  }
}
