package io.sluice.it

import java.util.concurrent.atomic.AtomicLong

import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.adaptive.{Cost, CostEvaluator}

/** Makes AQE refuse every new plan: it asks for that plan's cost after the old one's. */
class RefusingCostEvaluator extends CostEvaluator {
  private val asked = new AtomicLong

  override def evaluateCost(plan: SparkPlan): Cost =
    RefusingCostEvaluator.Turn(asked.incrementAndGet())
}

object RefusingCostEvaluator {
  val Setting: (String, String) =
    "spark.sql.adaptive.customCostEvaluatorClass" -> classOf[RefusingCostEvaluator].getName

  private final case class Turn(number: Long) extends Cost {
    override def compare(that: Cost): Int = number.compare(that.asInstanceOf[Turn].number)
  }
}
