"""What a data engineer would run instead: `peers.py PEER DATA OUTPUT [SEGMENT ...]`.

Each peer writes Parquet with RMSE and MAE per model, and per slice where it has slices.
"""

import sys

TABLES = ("truth", "predictions", "history", "users", "items")
ITEM_SEGMENTS = {"brand", "genre", "decade"}

BUCKETS = """
    WITH counts AS (SELECT item_id, count(*) AS n FROM history GROUP BY item_id),
    shares AS (
        SELECT n, (sum(n * count(*)) OVER (ORDER BY n DESC) - n * count(*)) / sum(n * count(*)) OVER () AS above
        FROM counts GROUP BY n),
    buckets AS (
        SELECT item_id, CASE WHEN above < 0.33 THEN 'head' WHEN above < 0.8 THEN 'torso' ELSE 'tail' END AS bucket
        FROM counts JOIN shares USING (n))
"""


def _errors(segments, join_hint=""):
    items = "LEFT JOIN items i USING (item_id)" if ITEM_SEGMENTS & set(segments) else ""
    return f"""{BUCKETS}, errors AS (
        SELECT /*+ BROADCAST(u, b{", i" if items else ""}) {join_hint} */
            model, coalesce(bucket, 'cold') AS bucket, {", ".join(segments)}, prediction - rating AS error
        FROM predictions p JOIN truth t USING (user_id, item_id)
        LEFT JOIN users u USING (user_id) LEFT JOIN buckets b USING (item_id) {items})"""


def _grouping_sets(segments):
    sets = ["(model)", "(model, bucket)"]
    sets += [f"(model, {segment}{bucket})" for segment in segments for bucket in ("", ", bucket")]
    return f"GROUP BY GROUPING SETS ({', '.join(sets)})"


def plain_sql(segments):
    return f"""{_errors(segments)}
        SELECT model, bucket, {", ".join(segments)}, sqrt(avg(error * error)) AS rmse, avg(abs(error)) AS mae
        FROM errors {_grouping_sets(segments)}"""


def expert_sql(segments):
    keys = f"model, bucket, {', '.join(segments)}"
    return f"""{_errors(segments, ", SHUFFLE_HASH(t)")},
        fine AS (
            SELECT {keys}, count(*) AS n, sum(error * error) AS se, sum(abs(error)) AS ae FROM errors GROUP BY {keys})
        SELECT {keys}, sqrt(sum(se) / sum(n)) AS rmse, sum(ae) / sum(n) AS mae FROM fine {_grouping_sets(segments)}"""


def on_duckdb(data, output, segments):
    import duckdb

    for table in TABLES:
        duckdb.read_parquet(f"{data}/{table}/*.parquet").create_view(table)
    duckdb.sql(plain_sql(segments)).write_parquet(output)


def mllib(spark, output):
    import pandas as pd
    from pyspark.ml.evaluation import RegressionEvaluator

    joined = spark.table("predictions").join(spark.table("truth"), ["user_id", "item_id"])
    rows = []
    for (model,) in spark.table("predictions").select("model").distinct().collect():
        scored = joined.where(joined.model == model)
        evaluators = {name: RegressionEvaluator(labelCol="rating", metricName=name) for name in ("rmse", "mae")}
        rows.append({"model": model} | {name: evaluator.evaluate(scored) for name, evaluator in evaluators.items()})
    pd.DataFrame(rows).to_parquet(output)


def on_spark(peer, data, output, segments):
    from pyspark.sql import SparkSession

    spark = SparkSession.builder.getOrCreate()
    needed = TABLES[:2] if peer == "mllib" else TABLES if ITEM_SEGMENTS & set(segments) else TABLES[:-1]
    for table in needed:
        spark.read.parquet(f"{data}/{table}").createTempView(table)
    if peer == "mllib":
        mllib(spark, output)
    else:
        spark.sql((expert_sql if peer == "expert-sql" else plain_sql)(segments)).write.parquet(output)


if __name__ == "__main__":
    peer, data, output, *segments = sys.argv[1:]
    if peer == "duckdb":
        on_duckdb(data, output, segments)
    else:
        on_spark(peer, data, output, segments)
