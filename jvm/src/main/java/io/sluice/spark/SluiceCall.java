package io.sluice.spark;

import io.sluice.spark.calls.CallRelation;
import org.apache.spark.sql.SQLContext;
import org.apache.spark.sql.sources.BaseRelation;
import org.apache.spark.sql.sources.RelationProvider;
import scala.collection.immutable.Map;

/**
 * {@code verify} and {@code report} as a data source, which is all that a Spark Connect client can
 * reach. It is Java, so that on the wrong Spark or Scala it can still say so.
 */
public final class SluiceCall implements RelationProvider {
  @Override
  public BaseRelation createRelation(SQLContext context, Map<String, String> options) {
    BuildCheck.require();
    return CallRelation.of(context, options);
  }
}
