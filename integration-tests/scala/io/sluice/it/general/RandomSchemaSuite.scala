package io.sluice.it.general

import scala.collection.JavaConverters._

import io.sluice.it.{RandomData, SluiceSuite}

class RandomSchemaSuite extends SluiceSuite {
  for (seed <- 1 to (if (isOrc) 15 else 30))
    test(s"drifting files and random projections, seed $seed") {
      val random = new RandomData(seed * 7919L, isOrc)
      val table = random.struct(depth = 3, fields = random.between(2, 6))
      val path = newPath()
      for (_ <- 1 to random.between(1, 3)) {
        val schema = random.drift(table, recases = true)
        val rows = random.rows(schema, random.oneOf(1, 65, if (isOrc) 2300 else 700)).asJava
        val timestamps = random.oneOf("INT96", "TIMESTAMP_MICROS", "TIMESTAMP_MILLIS")
        withConf("spark.sql.parquet.outputTimestampType" -> timestamps) {
          spark
            .createDataFrame(rows, schema)
            .coalesce(1)
            .write
            .options(random.writerOptions())
            .mode("append")
            .format(fileFormat)
            .save(path)
        }
      }
      for (round <- 1 to 3) {
        val schema = if (round == 1) table else random.drift(table, recases = false)
        val columns =
          if (round == 1) Seq("*") else Seq.fill(random.between(1, 3))(random.path(schema))
        withConf(
          "spark.sql.caseSensitive" -> random.chance(0.2),
          "spark.sql.legacy.parquet.returnNullStructIfAllFieldsMissing" -> random.chance(0.2),
          // Without it Spark's ORC reader sorts maps, and Sluice leaves those to it.
          "spark.sql.codegen.wholeStage" -> (random
            .chance(0.8) || isOrc && schema.catalogString.contains("map<")),
          s"spark.sql.$fileFormat.columnarReaderBatchSize" -> random.oneOf(1, 13, 64, 4096),
          "spark.sql.files.maxPartitionBytes" -> random.oneOf(20000, 50000, 1 << 27)) {
          check(_.schema(schema).load(path).selectExpr(columns: _*))
        }
      }
    }
}

class OrcRandomSchemaSuite extends RandomSchemaSuite {
  override protected def fileFormat = "orc"
}
