package io.sluice.bench

import org.apache.spark.sql.{DataFrame, SparkSession}

/** A web server's log, and what dashboards ask of it. */
object Dashboard {

  /** Thirty days in order of time. A few users, pages and countries have most of the rows. */
  def logs(spark: SparkSession, rows: Long, files: Int): DataFrame = {
    def uniform(salt: Int) = s"(pmod(xxhash64(id, $salt), 1000000) / 1e6)"
    def skewed(salt: Int, values: Long) = s"bigint(pow(${uniform(salt)}, 3) * $values)"
    def oneOf(salt: Int, values: String*) =
      s"array(${values.mkString(", ")})[${skewed(salt, values.size.toLong)}]"
    spark
      .range(0, rows, 1, files)
      .selectExpr(
        s"timestamp_micros(1709251200000000 + id * ${30L * 86400 * 1000000 / rows} + ${skewed(0, 1000)}) time",
        s"xxhash64(bigint(pow(pmod(xxhash64(id, 1), 1000000000) / 1e9, 3) * ${rows / 4})) user",
        s"${oneOf(2, "'GET'", "'POST'", "'PUT'", "'DELETE'")} method",
        s"concat('https://Shop.example/', ${oneOf(3, "'item'", "'search'", "'cart'", "'api/v2'")}, '/', ${skewed(4, 3000)}) url",
        s"${oneOf(5, "200", "200", "200", "304", "302", "404", "500", "503")} status",
        s"concat('C', ${skewed(6, 200)}) country",
        s"concat('Mozilla/5.0 (', ${oneOf(7, "'Linux'", "'Android'", "'iPhone'")}, ') Browser/', ${skewed(8, 400)}) agent",
        s"${skewed(9, 2000000)} bytes",
        s"-ln(1 - ${uniform(10)}) * 80 latency",
        s"cast(${skewed(11, 50000)} / 100 as decimal(12, 2)) amount",
        s"if(${uniform(12)} < 0.8, null, concat('query ', ${skewed(13, rows / 10)})) search",
        "md5(string(id)) request")
  }

  /** Where rows could tie at a limit, a further key decides, so that the engines' answers agree. */
  val Queries: Seq[(String, String)] = Seq(
    "totals" -> "select count(*), sum(bytes), min(time), max(latency) from t",
    "statuses" -> "select status, count(*), avg(bytes) from t group by 1",
    "countries" -> "select country, method, count(*), sum(amount) from t group by 1, 2",
    "hourly" -> "select date_trunc('hour', time), count(*), round(avg(latency), 6) from t group by 1",
    "weekdays" -> "select dayofweek(time), hour(time), sum(bytes) from t where status = 200 group by 1, 2",
    "errorRates" ->
      """select url, count_if(status >= 500) e, sum(case when status = 404 then 1 else 0 end), count(*)
        |from t group by 1 order by e desc, url limit 10""".stripMargin,
    "classes" ->
      """select case when latency < 50 then 'quick' when latency < 200 then 'usual' else 'slow' end,
        |  count(*), sum(bytes) filter (where method = 'GET') from t group by 1""".stripMargin,
    "histogram" -> "select floor(latency / 20), count(*) from t group by 1",
    "revenue" -> "select date(time), sum(amount * 1.19), avg(amount) from t where url like '%/cart/%' group by 1",
    "mobile" -> "select country, count(*) from t where lower(agent) like '%android%browser/1%' group by 1",
    "sections" -> "select substring(url, 22, 4), avg(length(url)), min(url), max(agent) from t group by 1",
    "pages" -> "select country, count(distinct url) from t group by 1",
    "visitors" -> "select count(distinct user) from t",
    "heavyUsers" -> "select user, count(*) n, sum(bytes) from t group by 1 order by n desc, user limit 10",
    "searches" -> "select search, count(*) n from t where search is not null group by 1 order by n desc, search limit 10",
    "latest" -> "select * from t where status >= 500 order by time desc limit 20",
    "slowest" -> "select time, url, request, latency from t order by latency desc, request limit 10")

  /** Its names are not ASCII, and its numbers do not fit an int. */
  def awkward(spark: SparkSession, rows: Long, files: Int): DataFrame = spark
    .range(0, rows, 1, files)
    .selectExpr(
      "concat('Äpfel ', pmod(hash(id), 5000)) name",
      "xxhash64(id) number",
      "int(id % 7) k")

  /** The worst cases over that table: no two rows share a group, or no row has a kernel's answer. */
  val Hopeless: Seq[(String, String)] = Seq(
    "uniqueKeys" -> "select max(n) from (select number, count(*) n from t group by 1)",
    "declinedKeys" -> "select lower(name), count(*) from t group by 1",
    "declinedFilter" -> "select count(*), max(k) from t where upper(name) like '%1_3%'",
    "declinedCasts" -> "select k, sum(int(double(number))) from t group by 1")
}
