package io.sluice.it.general

import io.sluice.it.SluiceSuite

class ListingSuite extends SluiceSuite {
  private lazy val root = {
    val path = newPath()
    spark
      .sql("""select id, int(id % 3) p, date'2020-01-01' + int(id % 2) d,
        |  element_at(array('a b', '50%+#é', null), int(id % 3) + 1) s from range(60)""".stripMargin)
      .coalesce(1)
      .write
      .partitionBy("p", "d", "s")
      .parquet(path)
    path
  }

  test("partition columns, with awkward and null values") {
    assert(check(_.load(root)).rows.size == 60)
    check(_.load(root).select("s", "p"))
    check(_.schema("id long, p decimal(20, 2), d timestamp, s string").load(root))
  }

  test("a filter on a partition column reads only its files") {
    assert(
      check(_.load(root).where("p = 1 and d = '2020-01-02'")).metric("splits read natively") == 1)
  }

  test("globs, several paths and basePath") {
    check(_.load(s"$root/p=[01]/*/*/*.parquet"))
    check(_.option("basePath", root).load(s"$root/p=0", s"$root/p=2"))
    check(_.option("path", s"$root/p=1").load())
  }

  test("recursiveFileLookup and pathGlobFilter") {
    val path = newPath()
    write("select 1 a", s"$path/x/y", Map("compression" -> "gzip"))
    write("select 2 a", s"$path/z")
    assert(check(_.option("recursiveFileLookup", true).load(path)).rows.size == 2)
    assert(
      check(
        _.option("recursiveFileLookup", true)
          .option("pathGlobFilter", "*.gz.*")
          .load(path)).rows == Seq("{1}"))
  }

  test("mergeSchema, as an option and as a setting") {
    val path =
      write("select 1 a, named_struct('x', 1) s", write("select 2 b, named_struct('y', 2) s"))
    check(_.option("mergeSchema", true).load(path))
    withConf("spark.sql.parquet.mergeSchema" -> true)(check(_.load(path)))
  }

  test("a partition column that the files hold too keeps its place and the directory's value") {
    val path = newPath()
    write("select 1 a, 2 p, 3 b", s"$path/q=8/p=9")
    assert(check(_.load(path)).rows == Seq("{1,9,3,8}"))
  }

  test("each row group is read by the split that holds its midpoint") {
    val path = write("select id from range(30000)", options = Map("parquet.block.size" -> "9000"))
    for (bytes <- Seq(3000, 17000)) withConf("spark.sql.files.maxPartitionBytes" -> bytes) {
      val answer =
        check(_.load(path).selectExpr("id", "input_file_name()", "input_file_block_start()"))
      assert(answer.metric("splits read natively") > 5)
    }
  }
}
