"""What release/check has built, as users meet it: outside the checkout, in a PySpark from pip."""

import os
import re
import subprocess
import venv
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
VERSION = re.search(r'^version = "(.+)"', (ROOT / "Cargo.toml").read_text(), re.MULTILINE)[1]
JARS = sorted((ROOT / "build/dist").glob(f"*-{VERSION}.jar"))
MACHINES = {"linux-amd64": "X86-64", "linux-aarch64": "AArch64"}

SCAN = """
spark = builder.master("local[2]").config("spark.sluice.fallback", "error").getOrCreate()
spark.range(1000).write.mode("overwrite").parquet("data")
query = spark.read.parquet("data").where("id >= 10").selectExpr("sum(id)")
assert query.first()[0] == 499455
assert "Format: Sluice" in query._jdf.queryExecution().executedPlan().toString()
"""
PLAIN = f"""
from pyspark.sql import SparkSession
builder = SparkSession.builder
{SCAN}
"""
CONFIGURED = f"""
import sluice_spark
from pyspark.sql import SparkSession
builder = sluice_spark.configure(SparkSession.builder.config("spark.jars", "own.jar"))
{SCAN}
assert "own.jar" in spark.conf.get("spark.jars")
report = sluice_spark.Sluice.verify(query)
assert report.is_proved and report.sluice.rows == 1 and report.scans == 1, report
assert report.left_to_spark == [] and "The answers are the same" in str(report)
assert sluice_spark.Sluice.report(spark).native_share_of_scans == 1
"""


def run(*command, **options):
    done = subprocess.run(command, text=True, capture_output=True, check=False, **options)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("user")
    venv.create(home / "venv", with_pip=True)
    run(home / "venv/bin/pip", "install", "pyspark==4.1.4")
    zipfile.ZipFile(home / "own.jar", "w").close()
    return home


def install(home, package):
    run(home / "venv/bin/pip", "install", "--force-reinstall", package, cwd=home)


def run_job(home, job, *launcher):
    (home / "job.py").write_text(job)
    path = f"{home}/venv/bin:{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path, "SPARK_LOCAL_IP": "127.0.0.1"}
    run(*launcher, "job.py", cwd=home, env=environment)


@pytest.mark.parametrize("platform", MACHINES)
def test_each_library_needs_no_more_than_glibc_2_28(platform, tmp_path):
    entry = f"io/sluice/spark/jni/{platform}/libsluice.so"
    assert len(JARS) == 6
    assert len({zipfile.ZipFile(jar).getinfo(entry).CRC for jar in JARS}) == 1
    library = zipfile.ZipFile(JARS[0]).extract(entry, tmp_path)
    elf = run("readelf", "--wide", "--file-header", "--dynamic", "--dyn-syms", library)
    assert MACHINES[platform] in elf
    assert "Java_io_sluice_spark_jni_Native_nextBatch" in elf
    versions = [tuple(map(int, text.split("."))) for text in re.findall(r"@GLIBC_([\d.]+)", elf)]
    assert max(versions) <= (2, 28)
    needed = set(re.findall(r"Shared library: \[([a-z]+)", elf))
    assert needed <= {"libc", "libm", "libdl", "libpthread", "ld"}


def test_a_jar_has_the_licences():
    jar = zipfile.ZipFile(JARS[0])
    assert b"Apache License" in jar.read("META-INF/LICENSE")
    notices = jar.read("META-INF/THIRD-PARTY-NOTICES").decode()
    assert all(owner in notices for owner in ["Apache Arrow", "Microsoft", "Zstandard"])


def test_the_wheel_from_python_and_from_spark_submit(home):
    (wheel,) = (ROOT / "build/wheel").glob(f"sluice_spark-{VERSION}-*manylinux_2_28*.whl")
    install(home, wheel)
    run_job(home, CONFIGURED, "python")
    run_job(home, CONFIGURED, "spark-submit")


def test_packages_from_a_local_repository(home):
    # The repository is the only one, so that nothing else could answer for the name.
    resolver = (
        f'<ibiblio name="own" m2compatible="true" root="{(ROOT / "build/repository").as_uri()}"/>'
    )
    settings = f'<settings defaultResolver="own"/><resolvers>{resolver}</resolvers>'
    (home / "ivy.xml").write_text(f"<ivysettings>{settings}</ivysettings>")
    run_job(
        home,
        PLAIN,
        "spark-submit",
        f"--packages=io.sluice:sluice-spark-4.1_2.13:{VERSION}",
        f"--conf=spark.jars.ivySettings={home}/ivy.xml",
        f"--conf=spark.jars.ivy={home}/ivy",
        "--conf=spark.sql.extensions=io.sluice.spark.SluiceExtensions",
    )


def test_pip_install_from_a_git_url(home):
    install(home, f"git+{ROOT.as_uri()}")
    run_job(home, CONFIGURED, "python")
