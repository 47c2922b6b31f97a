package io.sluice.it.matrix

import io.sluice.it.SluiceSuite

class NestedPruningSuite extends SluiceSuite {
  private val pair =
    "named_struct('heavy', repeat(sha2(string(id), 512), 8), 'small', int(id % 100))"
  private lazy val path = write(
    s"""select if(id % 9 = 0, null, $pair) s, array($pair) a, map(1, $pair) m,
       |  array(named_struct('m', map(1, array($pair)))) deep
       |from range(4000)""".stripMargin,
    options = Map("compression" -> "none"))

  /** Each column is a quarter of the file, so this is under 2% of even that column alone. */
  private def assertReadsLittle(query: Query) = {
    val bytes = check(query).metric("bytes read natively")
    assert(bytes > 0 && bytes < dataFiles(path).head.length / 4 * 0.02)
  }

  for (leaf <- Seq(
      "s.small",
      "a.small",
      "a[0].small",
      "m[1].small",
      "map_values(m).small",
      "deep[0].m[1][0].small")) {
    test(s"$leaf reads under 2% of the file")(assertReadsLittle(_.load(path).selectExpr(leaf)))
  }

  test("a leaf of an exploded array reads under 2% of the file") {
    assertReadsLittle(_.load(path).selectExpr("explode(a) e").select("e.small"))
  }

  test("the heavy sibling is what makes the file large") {
    assert(
      check(_.load(path).select("s.heavy")).metric("bytes read natively") > dataFiles(
        path).head.length / 5)
  }

  test("a struct's nulls come from a projected leaf") {
    val bytes = (query: Query) => check(query).metric("bytes read natively")
    assert(
      bytes(_.load(path).where("s is not null").select("s.small")) == bytes(
        _.load(path).select("s.small")))
  }

  test("with no projected leaf, they come from the smallest") {
    val absent = "struct<absent: int>"
    assertReadsLittle(_.schema(s"s $absent, a array<$absent>").load(path))
  }
}
