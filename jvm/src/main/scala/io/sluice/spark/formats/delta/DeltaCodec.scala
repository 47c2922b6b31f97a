package io.sluice.spark.formats.delta

import java.io.Closeable
import java.util.Locale

import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.internal.SQLConf

/** Until it is closed, the session writes Parquet with the codec that a Delta table asks for. */
private[spark] final class DeltaCodec(session: SparkSession, table: String) extends Closeable {
  private val before = session.conf.getAll.get(SQLConf.PARQUET_COMPRESSION.key)
  session.conf.set(SQLConf.PARQUET_COMPRESSION.key, DeltaCodec.of(session, table))

  override def close(): Unit = before.fold(session.conf.unset(SQLConf.PARQUET_COMPRESSION.key))(
    session.conf.set(SQLConf.PARQUET_COMPRESSION.key, _))
}

private object DeltaCodec {
  private val Property = "delta.parquet.compression.codec"
  private val Known = Seq("uncompressed", "none", "snappy", "gzip", "lz4", "lz4_raw", "zstd")

  private def of(session: SparkSession, table: String): String = {
    val isPath = table.contains('/') && !table.endsWith("`")
    val parts =
      if (isPath) Seq("delta", table)
      else session.sessionState.sqlParser.parseMultipartIdentifier(table)
    val name = parts.map(part => s"`${part.replace("`", "``")}`").mkString(".")
    val detail = session.sql(s"describe detail $name").select("format", "properties").head()
    require(detail.getString(0) == "delta", s"$table is not a Delta table.")
    val value = detail.getMap[String, String](1).getOrElse(Property, "zstd")
    val codec = value.toLowerCase(Locale.ROOT)
    require(
      Known.contains(codec),
      s"$Property of $table is '$value'. Set it to one of ${Known.mkString(", ")}.")
    codec
  }
}
