package io.sluice.it

import scala.util.Random

/** JSON documents whose fields are mostly of one kind each, so that a writer shreds them. */
final class RandomVariants(seed: Long) {
  private val random = new Random(seed)

  private def oneOf[T](choices: T*): T = choices(random.nextInt(choices.size))

  private def integer = oneOf[Long](
    0,
    -1,
    127,
    128,
    -32769,
    Int.MaxValue + 1L,
    Long.MinValue,
    random.nextInt(50)).toString
  private def decimal =
    oneOf("1.50", "-0.005", "2.0", "127.5", "12345678901234567.891", s"${random.nextInt(999)}.25")
  private def double = oneOf("1e0", "-0e0", "1.5e300", "2.5e-7")
  private def text = oneOf(
    "",
    "a",
    "7",
    " 8 ",
    "1.5",
    "true",
    "2024-02-29",
    "2024-02-29 10:11:12",
    "é😀",
    "long " * 20)
  private def string = "\"" + text + "\""
  private def boolean = random.nextBoolean().toString
  private def array(element: => String) =
    Seq.fill(random.nextInt(4))(element).mkString("[", ",", "]")
  private def anything: String =
    oneOf[() => String](
      () => integer,
      () => decimal,
      () => double,
      () => string,
      () => boolean,
      () => "null",
      () => array(integer),
      () => "{}")()
  private def mostly(usual: => String) = if (random.nextInt(12) == 0) anything else usual

  private def fields(all: (String, String)*) =
    random
      .shuffle(all)
      .filter(_ => random.nextInt(8) > 0)
      .map { case (key, value) => s""""$key":$value""" }
      .mkString("{", ",", "}")

  private def point = mostly(fields("x" -> mostly(integer), "y" -> mostly(string)))

  /** `n`, `s` and `d` never have a value of another kind. */
  def document(): String = {
    val rare =
      Seq.fill(oneOf(0, 0, 1, 40))(oneOf("k", "\uff5e", "😀") + random.nextInt(300)).distinct
    val usual = Seq(
      "n" -> random.nextInt(100).toString,
      "s" -> string,
      "d" -> double,
      "i" -> mostly(integer),
      "c" -> mostly(decimal),
      "t" -> mostly(string),
      "b" -> mostly(boolean),
      "p" -> point,
      "l" -> mostly(array(point)),
      "m" -> anything)
    mostly(fields(usual ++ rare.map(_ -> anything): _*))
  }
}

object RandomVariants {

  /** As `spark.sql.variant.forceShreddingSchemaForTest` takes it. */
  val Shredding: String =
    "s string, n bigint, d double, i int, c decimal(20,3), t string, b boolean, p struct<x: bigint, y: string>, l array<struct<x: smallint>>"

  val Paths: Seq[String] =
    Seq(
      "",
      ".n",
      ".s",
      ".d",
      ".i",
      ".c",
      ".t",
      ".b",
      ".p",
      ".p.x",
      "['p'].y",
      ".l",
      ".l[0]",
      ".l[1].x",
      ".l[0].y",
      ".m",
      ".m[0]",
      ".k7",
      ".😀9",
      ".\uff5e9",
      ".absent",
      "[0]",
      ".n.x")
      .map("$" + _)

  val Types: Seq[String] = Seq(
    "variant",
    "string",
    "boolean",
    "tinyint",
    "int",
    "bigint",
    "float",
    "double",
    "decimal(4,1)",
    "decimal(30,2)",
    "date",
    "timestamp",
    "timestamp_ntz",
    "binary",
    "array<int>",
    "array<struct<x: string, z: int>>",
    "map<string, variant>",
    "map<string, string>",
    "struct<x: int, y: variant>",
    "struct<p: struct<y: date>, k7: string, n: double>",
    "struct<absent: int>")
}
