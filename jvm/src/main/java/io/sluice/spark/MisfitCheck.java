package io.sluice.spark;

import java.util.Arrays;
import java.util.List;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.internal.SQLConf;
import scala.Function1;
import scala.runtime.AbstractFunction1;
import scala.runtime.BoxedUnit;

/**
 * Under {@code strict}, fails each query that reads a table, since a jar that does not fit reads none
 * natively. It uses only what all Sparks and Scalas have in common.
 */
final class MisfitCheck extends AbstractFunction1<LogicalPlan, BoxedUnit> {
  private static final List<String> RELATIONS =
      Arrays.asList("LogicalRelation", "DataSourceV2Relation", "HiveTableRelation");

  private final Throwable misfit;

  private MisfitCheck(Throwable misfit) {
    this.misfit = misfit;
  }

  static Function1<SparkSession, Function1<LogicalPlan, BoxedUnit>> of(Throwable misfit) {
    return session -> new MisfitCheck(misfit);
  }

  @Override
  public BoxedUnit apply(LogicalPlan plan) {
    boolean isStrict =
        SQLConf.get().getConfString("spark.sluice.fallback", "").matches("(?i)\\W*strict\\W*");
    if (isStrict && plan.exists(node -> RELATIONS.contains(node.nodeName()))) {
      throw new IllegalStateException(
          "[SLUICE_UNSUPPORTED] spark.sluice.fallback is strict, but " + misfit.getMessage(), misfit);
    }
    return BoxedUnit.UNIT;
  }
}
