package io.sluice.spark;

import io.sluice.spark.plan.SluiceConf;
import io.sluice.spark.report.Reports;
import io.sluice.spark.source.SluiceFileFormat;
import io.sluice.spark.source.SluiceTable;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.execution.datasources.FileFormat;
import org.apache.spark.sql.execution.datasources.v2.parquet.ParquetDataSourceV2;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;
import scala.Option;

/**
 * The {@code sluice} data source.
 *
 * <p>Spark instantiates every registered source to look up any of them, so this class must load on
 * every Spark and Scala. That is why it is Java, and touches nothing of ours until it is used.
 */
public final class SluiceDataSource extends ParquetDataSourceV2 {
  @Override
  public String shortName() {
    return "sluice";
  }

  /** Tables, streams and writes all end here. */
  @Override
  public Class<? extends FileFormat> fallbackFileFormat() {
    BuildCheck.require();
    SluiceConf.register();
    Reports.keep(sparkSession());
    return SluiceFileFormat.class;
  }

  @Override
  public Table getTable(CaseInsensitiveStringMap options) {
    return getTable(options, null);
  }

  @Override
  public Table getTable(CaseInsensitiveStringMap options, StructType schema) {
    BuildCheck.require();
    return new SluiceTable(
        getTableName(options, getPaths(options)),
        sparkSession(),
        getOptionsWithoutPaths(options),
        getPaths(options),
        Option.apply(schema),
        fallbackFileFormat());
  }
}
