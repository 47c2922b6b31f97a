package io.sluice.it.general

import org.apache.spark.sluice.{StageCounters, TaskMemory}

import io.sluice.it.SluiceSuite

/** By the scan's own count. `./gradlew soak` measures resident memory. */
class MemorySuite extends SluiceSuite {
  private val Peak = "peak native memory of a task, bytes"
  private val MiB = 1 << 20

  private def within[T](megabytes: Int)(body: => T) =
    withConf("spark.sluice.memory" -> s"${megabytes}m")(body)

  test("more columns than the budget has pages for") {
    val values =
      Seq("xxhash64(id, #)", "sha1(string(id + #))", "string(id % 900 + #)", "array(id, null, #)")
    val columns = (0 until 60).map(n => values(n % 4).replace("#", n.toString) + s" c$n")
    val path = write(s"select id, ${columns.mkString(", ")} from range(12000)")
    val query: Query =
      _.load(path).where("id % 3 = 0 or c2 > '5'").selectExpr("bit_xor(xxhash64(*))")
    assert(check(query).metric(Peak) > 10 * MiB)
    val pressed = within(4)(check(query))
    assert(pressed.metric(Peak) < 4 * MiB && pressed.metric("pages let go for lack of memory") > 0)
  }

  test("a stretch of long values among many short ones") {
    val path = write(
      "select id, if(id between 300000 and 300299, repeat(sha1(string(id)), 5000), null) s from range(600000)",
      options =
        Map("parquet.page.size.row.check.max" -> "1", "parquet.page.size.row.check.min" -> "1"))
    val query: Query = _.load(path).selectExpr("bit_xor(xxhash64(id, s))")
    assert(within(16)(check(query)).metric(Peak) < 16 * MiB)
  }

  test("pages larger than the budget are read, by two tasks in turn") {
    val sql = "select repeat(sha1(string(id)), 2500) s from range(300)"
    val path = write(sql, write(sql))
    val answer = within(4)(check(_.load(path).selectExpr("sum(crc32(s))")))
    assert(answer.metric(Peak) > 10 * 1000 * 1000)
  }

  test("the scan reserves from Spark's memory manager, and gives way to an operator") {
    val rows = spark.read
      .format("sluice")
      .load(write("select sha1(string(id)) from range(99999)"))
      .queryExecution
      .toRdd
    val reserved = rows.mapPartitions { rows =>
      require(rows.drop(50000).hasNext)
      val duringScan = TaskMemory.held
      Iterator((duringScan, TaskMemory.grantedOf(1L << 30)))
    }.collect().head
    assert(reserved._1 >= MiB && reserved._2 == 1L << 30)
  }

  test("a scan that is taken over reports the peak of its files, not their sum") {
    val path = (1 to 6).foldLeft(newPath())((path, _) => write("select id from range(20000)", path))
    val (_, counters) = StageCounters.during(spark.sparkContext) {
      withTakeover(spark.read.parquet(path).coalesce(1).queryExecution.toRdd.count())
    }
    assert(counters(s"Sluice: $Peak") > 160000 && counters(s"Sluice: $Peak") < 3 * 160000)
  }
}
