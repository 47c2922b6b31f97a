package io.sluice.spark;

import io.sluice.spark.joins.JoinFilters;
import io.sluice.spark.plan.SluiceConf;
import io.sluice.spark.report.Reports;
import io.sluice.spark.takeover.Takeover;
import org.apache.spark.sql.SparkSessionExtensions;
import org.slf4j.LoggerFactory;
import scala.runtime.AbstractFunction1;
import scala.runtime.BoxedUnit;

/**
 * For {@code spark.sql.extensions}: makes Parquet, Delta and Iceberg scans native. It is Java, so
 * that on the wrong Spark or Scala it can still say so, and leave the session as it is.
 */
public final class SluiceExtensions extends AbstractFunction1<SparkSessionExtensions, BoxedUnit> {
  @Override
  public BoxedUnit apply(SparkSessionExtensions extensions) {
    try {
      BuildCheck.require();
      SluiceConf.register();
      Reports.inject(extensions);
      Takeover.inject(extensions);
      JoinFilters.inject(extensions);
    } catch (IllegalStateException | LinkageError misfit) {
      LoggerFactory.getLogger(getClass()).warn("Sluice leaves every scan to Spark: " + misfit);
      extensions.injectCheckRule(MisfitCheck.of(misfit));
    }
    return BoxedUnit.UNIT;
  }
}
