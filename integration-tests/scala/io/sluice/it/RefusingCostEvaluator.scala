package io.sluice.it

import java.util.concurrent.atomic.AtomicLong

import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.adaptive.{Cost, CostEvaluator, SimpleCost}

/** Makes AQE refuse every new plan: it asks for that plan's cost after the old one's. */
class RefusingCostEvaluator extends CostEvaluator {
  private val asked = new AtomicLong

  override def evaluateCost(plan: SparkPlan): Cost = SimpleCost(asked.incrementAndGet())
}

object RefusingCostEvaluator {
  val Setting: (String, String) =
    "spark.sql.adaptive.customCostEvaluatorClass" -> classOf[RefusingCostEvaluator].getName
}
