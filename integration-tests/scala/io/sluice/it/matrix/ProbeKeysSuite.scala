package io.sluice.it.matrix

import java.io.File
import java.nio.file.Files
import java.util.UUID

import org.apache.hadoop.fs.Path
import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.execution.datasources.{HadoopFsRelation, InMemoryFileIndex}
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat
import org.apache.spark.sql.functions.broadcast

import io.sluice.it.{Outcome, PlanShape, SluiceSuite}
import io.sluice.spark.Sluice

/** Of a table with many rows, only the partners of a smaller probe side are broadcast. */
class ProbeKeysSuite extends SluiceSuite {
  private val Profiles = 300000
  private val Users = 1000

  private val UserRows =
    s"select id, if(id % 50 = 0, null, int(id * 401 % 400000)) profile, string(id % 9) city from range(0, $Users, 1, 1)"

  private lazy val paths = Map(
    "profiles" -> write(s"select id, hash(id) x from range(0, $Profiles, 1, 1)"),
    "visits" -> write(s"select id, hash(id) x from range(0, ${2 * Profiles}, 1, 1)"),
    "users" -> write(UserRows))

  private def table(name: String) = spark.read.parquet(paths(name))

  private def over(sql: String): DataFrame = {
    paths.keys.foreach(name => table(name).createOrReplaceTempView(name))
    spark.sql(sql)
  }

  private def checked(sql: String) = withClue(sql)(checkTakeover(over(sql)))

  private def withProfiles(probe: DataFrame) =
    probe
      .select("profile")
      .join(broadcast(table("profiles").toDF("profile", "x")), Seq("profile"), "left")

  test("each kind of join gives Spark's rows, in Spark's order") {
    for (kind <- Seq("inner", "left", "semi", "anti")) {
      val sql =
        s"select /*+ broadcast(p) */ * from users $kind join profiles p on profile = p.id and x + city <> 0"
      assert(checked(sql).scannedRows <= 2 * Users, sql)
      assert(withTakeover(over(sql).collect().toSeq) == over(sql).collect().toSeq, sql)
    }
  }

  test("the probe's own filter leaves fewer keys, or none") {
    def scanned(where: String) = checked(
      s"select /*+ broadcast(p) */ * from users left join profiles p on profile = p.id where $where").scannedRows
    assert(scanned("city = '3'") <= 2 * Users / 9)
    assert(scanned("city = 'none'") == 0)
    val empty = newPath()
    assert(new File(empty).mkdirs())
    assert(
      checkTakeover(
        withProfiles(spark.read.schema(table("users").schema).parquet(empty))).scannedRows == 0)
  }

  test("keys are read below other joins, but not from a side that lacks some") {
    val outer = checked(
      "select /*+ broadcast(p) */ x from range(3000) r left join users on r.id = profile join profiles p on r.id = p.id")
    assert(outer.rows.size == 3000)
    val below = checked(
      "select /*+ broadcast(p) */ x from users u join range(500) r using (id) join profiles p on profile = p.id")
    assert(below.scannedRows <= 2 * Users)
    val shuffled = checked(
      "select /*+ broadcast(p), merge(r) */ x from users u join range(500) r using (id) join profiles p on profile = p.id")
    assert(shuffled.scannedRows <= 2 * Users)
  }

  test("no job is spent on a probe of more rows, or on a primary key") {
    for (sql <- Seq(
        "select /*+ broadcast(p) */ max(v.x) from visits v left join profiles p on v.x = p.id",
        "select /*+ broadcast(p) */ x from users u left join profiles p on u.id = p.id",
        "select /*+ broadcast(p) */ x from users left join profiles p on profile = p.x"))
      assert(checked(sql).joinDrops.isEmpty, sql)
  }

  test("a broadcast that is used twice stays one, in a subquery too") {
    val joined = "select /*+ broadcast(p) */ x from users u left join profiles p on profile = p.id"
    val twice = checked(s"$joined where city = '1' union all $joined where city = '2'")
    assert(PlanShape.of(twice.plan).reusedExchanges == 1, twice.plan)
    val inSubquery = checked(s"$joined where u.id < (select max(x) from ($joined))")
    assert(inSubquery.joinDrops.isEmpty, inSubquery.plan)
  }

  /** As if another thread inserted users with partners after each listing. */
  private def growing(path: String): DataFrame = {
    val index = new InMemoryFileIndex(spark, Seq(new Path(path)), Map.empty, None) {
      override def listFiles(partitions: Seq[Expression], data: Seq[Expression]) = {
        val files = super.listFiles(partitions, data)
        val copy = new File(path, s"day=1/${UUID.randomUUID}.parquet")
        Files.copy(dataFiles(paths("users")).head.toPath, copy.toPath)
        refresh()
        files
      }
    }
    val (schema, format) = (table("users").schema, new ParquetFileFormat)
    spark.baseRelationToDataFrame(
      HadoopFsRelation(index, index.partitionSchema, schema, None, format, Map.empty)(spark))
  }

  test("a file that arrives after the keys have been read is not read, even if the join is gone") {
    val joined = "from t left join profiles p on profile = p.id"
    for ((profile, rest) <- Seq(
        "id" -> s"profile, x $joined",
        "-1 - id" -> s"t.id, x $joined",
        "-1 - id" -> "count(*) from t anti join profiles p on profile = p.id",
        "-1 - id" -> s"t.id, x $joined where x is not null or city = '3'",
        "-1 - id" -> s"t.id, x $joined where coalesce(x, day) = 1")) {
      val path = newPath()
      for (day <- 1 to 2)
        write(
          s"select id, int($profile) profile, string(id % 9) city from range(0, 100, $day, 1)",
          s"$path/day=$day")
      def query(probe: DataFrame) = {
        probe.createOrReplaceTempView("t")
        over(s"select /*+ broadcast(p) */ $rest")
      }
      val sparks = answered(viaSpark(_ => query(spark.read.parquet(path))))
      val ours = withTakeover(answered(Outcome.of(query(growing(path)))))
      withClue(rest)(assertSame(ours, sparks))
      assertMentions(ours.plan.toString, "ListedOnce")
    }
  }

  test("keys are read from ORC, from buckets and from a table of the source") {
    for (layout <- Seq(
        "using orc",
        "using parquet clustered by (profile) into 4 buckets",
        "using sluice"))
      try {
        spark.sql(s"create table probe $layout location '${newPath()}' as $UserRows")
        assert(checkTakeover(withProfiles(spark.table("probe"))).scannedRows <= 2 * Users, layout)
      } finally spark.sql("drop table if exists probe"): Unit
  }

  test("a table of unknown size is not taken for a large one") {
    try {
      spark.sql(
        s"create table few using parquet partitioned by (day) location '${newPath()}' as select id, string(id) name, 1 day from range(9)")
      val sql = "select /*+ broadcast(f) */ name from users left join few f on profile = f.id"
      assert(checked(sql).joinDrops.isEmpty)
    } finally spark.sql("drop table if exists few"): Unit
  }

  test("a broken file of the probe fails only a query that Spark would read it for") {
    val path = write(UserRows)
    Files.write(new File(path, "part-broken.parquet").toPath, "not Parquet".getBytes("UTF-8"))
    def joined = withProfiles(spark.read.schema(table("users").schema).parquet(path))
    assertMentions(withTakeover(joined.queryExecution.executedPlan.toString), "SluiceWaitForKeys")
    assert(withTakeover(joined.head()) == joined.head())
    assert(refused(withTakeover(Outcome.of(joined))) == refused(viaSpark(_ => joined)))
  }

  test("the report counts each scan once") {
    val before = Sluice.report(spark).scans
    assert(withTakeover(answered(Outcome.of(withProfiles(table("users"))))).joinDrops.nonEmpty)
    assert(Sluice.report(spark).scans == before + 2)
  }
}
