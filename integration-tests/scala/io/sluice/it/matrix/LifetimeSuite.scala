package io.sluice.it.matrix

import org.apache.spark.sql.execution.datasources.v2.BatchScanExec
import org.apache.spark.unsafe.types.UTF8String

import io.sluice.harness.Churn
import io.sluice.it.SluiceSuite

class LifetimeSuite extends SluiceSuite {
  private lazy val churn = new Churn(spark, newPath())

  for (route <- Seq("auto", "hadoop"))
    test(s"however a scan ends, it frees everything, by the route $route") {
      for ((ending, run) <- churn.endings; format <- Seq("sluice", "parquet"))
        withClue(s"After $ending in $format: ") {
          withConf("spark.sluice.storage.route" -> route)(withTakeover(run(format)))
          val usage = churn.usage()
          assert(usage.isIdle && !Churn.isGarbled, usage)
        }
    }

  test("these tests would notice a use of a freed batch") {
    val frame =
      spark.read.format("sluice").load(write("select repeat(string(id), 5000) s from range(1, 3)"))
    val scan = frame.queryExecution.executedPlan.collectFirst { case scan: BatchScanExec =>
      scan
    }.get
    scan.executeColumnar().foreach(batch => LifetimeSuite.stale = batch.column(0).getUTF8String(1))
    assert(LifetimeSuite.stale.getBytes.apply(2500) != '2')
  }
}

private object LifetimeSuite {
  @volatile var stale: UTF8String = _
}
