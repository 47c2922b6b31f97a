package io.sluice.bench

/** Results as Markdown tables. Speed-ups are over the first engine. */
final class Report(engines: Seq[Engine], rows: Seq[(String, Map[Engine, Result])]) {

  def speedUp(results: Map[Engine, Result], engine: Engine): Double =
    results(engines.head).millis / results(engine).millis

  /** None unless the engine ran every row. */
  def geometricMean(engine: Engine): Option[Double] =
    Some(rows.map(_._2)).filter(_.forall(_.contains(engine))).map { all =>
      math.exp(all.map(results => math.log(speedUp(results, engine))).sum / all.size)
    }

  def header: String = line("Row" +: engines.map(_.name)) + "\n" + "|---" * (engines.size + 1) + "|"

  /** The lines between [[header]] and [[summaries]]. † marks a scan that Comet has left alone. */
  def times: String = body { (results, engine) =>
    val time = f"${results(engine).millis}%,.0f ± ${results(engine).spread}%,.0f"
    val mark = if (results(engine).hasOwnScan) "" else " †"
    if (engine == engines.head) time else f"$time (${speedUp(results, engine)}%.2f×)$mark"
  }

  def summaries: String = {
    def total(engine: Engine) = rows.flatMap(_._2.get(engine)).map(_.millis).sum
    def together(engine: Engine) =
      geometricMean(engine).map(_ => total(engines.head) / total(engine))
    def summary(label: String, ratio: Engine => Option[Double]) =
      line(s"**$label**" +: "" +: engines.tail.map(ratio(_).fold("")(ratio => f"**$ratio%.2f×**")))
    summary("geometric mean", geometricMean) + "\n" + summary("all together", together)
  }

  def costs: String = cells { result =>
    f"${result.median(_.run.cpuSeconds)}%.1f s, ${result.samples.map(_.residentMegabytes).max}%.0f MB"
  }

  def nativeMemory: String = cells(result => f"${result.samples.map(_.nativeMegabytes).max}%.1f MB")

  def traffic: String = cells { result =>
    f"${result.median(_.traffic._1.toDouble)}%,.0f, ${result.median(_.traffic._2 / 1e6)}%.1f MB"
  }

  /** A bar for each engine's geometric mean, as SVG. */
  def chart: String = {
    val means = engines.flatMap(engine => geometricMean(engine).map(engine -> _)).sortBy(-_._2)
    val bars = means.zipWithIndex.map { case ((engine, mean), index) =>
      val (y, width) = (12 + 30 * index, 380 * mean / means.head._2)
      val isOurs = engine == Engine.Source || engine == Engine.Takeover
      val label = if (isOurs) s"Sluice, ${engine.name.toLowerCase}" else engine.name
      f"""<text x="135" y="${y + 16}" text-anchor="end">$label</text>
         |<rect x="145" y="$y" width="$width%.0f" height="22" fill="${if (isOurs) "#1f6feb"
        else "#9aa4af"}"/>
         |<text x="${width + 153}%.0f" y="${y + 16}">$mean%.2f×</text>""".stripMargin
    }
    val frame =
      s"""<svg xmlns="http://www.w3.org/2000/svg" width="590" height="${16 + 30 * means.size}" font-family="sans-serif" font-size="14">"""
    (frame +: """<rect width="100%" height="100%" fill="white"/>""" +: bars :+ "</svg>\n")
      .mkString("\n")
  }

  private def cells(cell: Result => String) =
    header + "\n" + body((results, engine) => cell(results(engine)))

  private def body(cell: (Map[Engine, Result], Engine) => String): String = {
    val lines = rows.map { case (name, results) =>
      line(s"`$name`" +: engines.map(engine =>
        if (results.contains(engine)) cell(results, engine) else ""))
    }
    lines.mkString("\n")
  }

  private def line(cells: Seq[String]) = cells.mkString("| ", " | ", " |")
}
