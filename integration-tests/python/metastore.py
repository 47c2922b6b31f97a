"""Hive for the jobs beside this file."""


def with_hive(builder, directory):
    metastore = f"jdbc:derby:;databaseName={directory}/metastore;create=true"
    return (
        builder.config("spark.sql.warehouse.dir", f"{directory}/warehouse")
        .config("spark.hadoop.javax.jdo.option.ConnectionURL", metastore)
        .enableHiveSupport()
    )
