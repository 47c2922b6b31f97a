package io.sluice.harness

import scala.sys.process.Process

/** `tpcgen-cli`, which writes a Parquet file for each table of "tpch" or "tpcds". */
object Tpcgen {
  def write(benchmark: String, scale: Double, directory: String): Unit = {
    val generator = Program.installed("tpcgen", "bin/tpcgen-cli") { home =>
      Seq(
        "sh",
        "-c",
        """python3 -m venv "$0" && "$0/bin/pip" install --quiet tpcgen-cli==4.0.0""",
        home.getPath)
    }
    val options = Seq("--quiet", "--scale-factor", scale.toString, "--output-dir", directory)
    require(Process(Seq(generator, benchmark, "parquet") ++ options).! == 0, s"$generator failed.")
  }
}
