package io.sluice.it.general

import java.io.File

import io.sluice.it.{Answer, Refusal, SluiceSuite}

/** The files of apache/parquet-testing, if they are beside the checkout. */
class PublicFilesSuite extends SluiceSuite {
  private val directory = new File(sys.props("sluice.root"), "../shared/parquet-testing")

  test("the public files are at hand") {
    assume(directory.isDirectory, s"$directory does not exist")
    assert(dataFiles(directory.getPath).nonEmpty)
  }

  if (directory.isDirectory) for (file <- dataFiles(directory.getPath)) test(file.getName) {
    val query: Query = _.option("int96RebaseMode", "CORRECTED").load(file.getPath)
    val ours = native(query)
    viaSpark(query) match {
      case sparks: Answer => assertSame(ours, sparks)
      case _: Refusal => checkWithoutSpark(file.getName.takeWhile(_ != '.'), ours, query)
    }
  }

  /** The literal values are those that pyarrow reads. */
  private def checkWithoutSpark(name: String, ours: Answer, query: Query) = {
    def summary(expressions: String*) = native(query(_).selectExpr(expressions: _*)).rows.mkString
    name match {
      case "byte_stream_split_extended" =>
        val types = Seq("float16", "float", "double", "int32", "int64", "flba5", "decimal")
        val same = types.map(name => s"${name}_plain = ${name}_byte_stream_split").mkString(" and ")
        assert(
          summary(
            s"count_if($same)",
            "sum(float16_plain)",
            "sum(int32_plain)") == "{200,1993.8515625,10196225}")
      case "floating_orders_nan_count" =>
        val same =
          "string(float16_ieee754) = string(float_ieee754) and float16_typedef = double_typedef"
        assert(summary(s"count_if($same)", "count_if(isnan(float16_typedef))") == "{50,14}")
      case "float16_zeros_and_nans" => assert(ours.rows == Seq("{0.0}", "{NaN}", "{null}"))
      case "map_no_value" =>
        assert(ours.rows == Seq("[1,2,3]", "[4,5,6]", "[7,8,9]").map(keys =>
          s"{$keys->[null,null,null],$keys,$keys}"))
      case "non_hadoop_lz4_compressed" =>
        assert(
          ours.rows.mkString == "{1593604800,'abc',42.0}{1593604800,'def',7.7}{1593604801,'abc',42.125}{1593604801,'def',7.7}")
      case "unknown-logical-type" =>
        assert(ours.rows == (1 to 3).map(n => s"{'known string $n','unknown string $n'}"))
      case _ =>
        // Spark's row reader knows more encodings.
        assertSame(
          ours,
          answered(withConf("spark.sql.parquet.enableVectorizedReader" -> false)(viaSpark(query))))
    }
  }
}
