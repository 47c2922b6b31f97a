package io.sluice.it.tables

import scala.collection.JavaConverters._

import org.apache.spark.sql.{DataFrame, Encoders}

import io.sluice.it.{Answer, ParquetFiles, RandomVariants}

class TableVariantSuite extends TableSuite {

  /** Iceberg's vectorized reader fails on some shredded files, so the oracle is its other one. */
  private def byRows[T](body: => T) =
    withConf("spark.sql.iceberg.vectorization.enabled" -> false)(body)

  override protected def own(query: => DataFrame): Answer = byRows(super.own(query))

  private def filled(table: String) = {
    val random = new RandomVariants(1)
    spark
      .createDataset(Seq.fill(300)(random.document()).filter(_.startsWith("{")).asJava)(
        Encoders.STRING)
      .coalesce(1)
      .selectExpr("monotonically_increasing_id() id", "parse_json(value) v")
      .writeTo(table)
      .append()
    byRows(sql(s"delete from $table where id % 9 = 1"))
    table
  }

  private def isShredded(files: Seq[String]) = files.exists { file =>
    val names = ParquetFiles
      .footer(new java.io.File(file.stripPrefix("file:")))
      .getSchema
      .asScala
      .map(_.getName)
    names.contains("typed_value")
  }

  private def checkFields(table: String) = {
    val fields = RandomVariants.Paths.map(path => s"""try_variant_get(v, "$path", 'string')""")
    same(s"select id, ${fields.mkString(", ")} from $table")
    same(s"select id, v is null from $table where try_variant_get(v, '$$.n', 'int') > 50")
  }

  if (sparkIsAtLeast("4.0")) for (shreds <- Seq(false, true)) {
    val kind = if (shreds) "shredded" else "unshredded"

    test(s"Delta's $kind variants, with column mapping and deletion vectors") {
      assume(!shreds || sparkIsAtLeast("4.1"))
      val shredding = if (shreds) Seq("delta.enableVariantShredding" -> true) else Nil
      val table = filled(delta("id bigint, v variant", formatsWithVectors.head._3 ++ shredding: _*))
      if (deltaIsAtLeast(4, 4)) assert(isShredded(spark.table(table).inputFiles.toSeq) == shreds)
      same(s"select * from $table")
      checkFields(table)
    }

    test(s"Iceberg's $kind variants, with deletion vectors") {
      assume(icebergIsAtLeast(if (shreds) 12 else 11))
      val table = filled(
        iceberg(
          "id bigint, v variant",
          formatsWithVectors.last._3 :+ ("write.parquet.shred-variants" -> shreds): _*))
      assert(
        isShredded(
          spark
            .sql(s"select file_path from $table.data_files")
            .collect()
            .map(_.getString(0))
            .toSeq) == shreds)
      // Iceberg encodes a shredded one in other bytes.
      same(s"select id, ${if (shreds) "to_json(v), schema_of_variant(v)" else "v"} from $table")
      checkFields(table)
    }
  }
}
