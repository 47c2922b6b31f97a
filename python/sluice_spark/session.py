"""Adds the right jar and the extension to a session that is about to be built."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any

import pyspark
from pyspark.sql import SparkSession

EXTENSION = "io.sluice.spark.SluiceExtensions"


def configure(builder: SparkSession.Builder) -> SparkSession.Builder:
    """Makes the session's scans native. Other jars and extensions that are set stay."""
    # A client of Spark Connect may lack this module, and the classes that need a JVM.
    from pyspark.find_spark_home import _find_spark_home

    if pyspark.SparkContext._active_spark_context is not None:
        raise RuntimeError(
            "Spark is already running, and takes no further extension. "
            "Call spark.stop() first, or pass Sluice's jar and extension to spark-submit."
        )
    home = Path(_find_spark_home())
    jar = _jar_for(home)
    if pyspark.SparkContext._gateway is not None or "PYSPARK_GATEWAY_PORT" in os.environ:
        _add_to_running_jvm(jar)
        settings = dict(pyspark.SparkConf().getAll())
    else:
        settings = _defaults(home)
    settings.update(builder._options)
    for key, entry in [("spark.jars", jar.as_uri()), ("spark.sql.extensions", EXTENSION)]:
        entries = [text.strip() for text in settings.get(key, "").split(",") if text.strip()]
        builder = builder.config(key, ",".join(dict.fromkeys([*entries, entry])))
    return builder


def _jar_for(spark_home: Path) -> Path:
    names = " ".join(jar.name for jar in spark_home.glob("jars/spark-sql_*.jar"))
    spark = re.search(r"_(\d+\.\d+)-(\d+\.\d+)", names)
    if spark is None:
        raise RuntimeError(f"{spark_home} has no Spark. Install pyspark, or set SPARK_HOME.")
    scala, line = spark.groups()
    jars = {jar.name.split("-")[2]: jar for jar in Path(__file__).parent.glob("jars/*.jar")}
    if f"{line}_{scala}" not in jars:
        raise RuntimeError(
            f"Sluice has no jar for Spark {line} on Scala {scala}, only {', '.join(sorted(jars))}."
        )
    return jars[f"{line}_{scala}"]


def _add_to_running_jvm(jar: Path) -> None:
    """Under spark-submit the driver's JVM starts first, and spark.jars reaches only executors."""
    pyspark.SparkContext._ensure_initialized()
    jvm: Any = pyspark.SparkContext._jvm
    jvm.Thread.currentThread().getContextClassLoader().addURL(jvm.java.net.URL(jar.as_uri()))


def _defaults(spark_home: Path) -> dict[str, str]:
    """A builder's setting would replace the one in spark-defaults.conf."""
    file = Path(os.environ.get("SPARK_CONF_DIR", spark_home / "conf")) / "spark-defaults.conf"
    text = re.sub(r"\\\n\s*", "", file.read_text("utf-8")) if file.is_file() else ""
    return dict(re.findall(r"^[ \t]*(spark\.[^\s=:]+)[ \t=:]*(.*)$", text, re.MULTILINE))
