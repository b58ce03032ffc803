"""recspark's Spark settings. Each applies only where the user and the cluster have made none."""

from pyspark.errors import AnalysisException
from pyspark.sql import SparkSession

QUERY_SETTINGS = {
    # The same answers on every version and machine.
    "spark.sql.ansi.enabled": "true",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.sources.partitionColumnTypeInference.enabled": "false",
    # Files as pandas and spreadsheets write them.
    "spark.sql.legacy.parquet.nanosAsLong": "true",
    "spark.sql.legacy.javaCharsets": "true",
    "spark.sql.execution.arrow.pyspark.enabled": "true",
    "spark.sql.execution.arrow.localRelationThreshold": "0",
    # Aggregates with a dozen sums per model must stay inside generated code.
    "spark.sql.codegen.maxFields": "300",
    "spark.sql.codegen.hugeMethodLimit": "8000",  # Java only interprets longer methods
    "spark.sql.codegen.aggregate.fastHashMap.capacityBit": "18",  # holds a whole partition of the join
    "spark.sql.inMemoryColumnarStorage.compressed": "false",
    "spark.sql.constraintPropagation.enabled": "false",
}

LOCAL_SETTINGS = {
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    # Nothing crosses a network, so compressing it only costs time.
    "spark.shuffle.compress": "false",
    "spark.broadcast.compress": "false",
    "spark.shuffle.checksum.enabled": "false",
    "spark.shuffle.file.buffer": "128k",
    "spark.buffer.pageSize": "8m",  # each small task would otherwise clear several pages of 64 MB
}

STARTUP_SETTINGS = {
    "spark.python.sql.dataFrameDebugging.enabled": "false",
}


_ROWS_PER_PARTITION = 400_000


def setting(spark: SparkSession, key: str) -> str | None:
    """None if nobody has made it, or if the platform hides it, as Databricks serverless does most."""
    try:
        return spark.conf.get(key, None)
    except AnalysisException:
        return None


def partitions_for(rows: int) -> int:
    """A power of two: then each partition holds whole folds of users, and aggregates by fold shrink early."""
    return 2 << (rows // _ROWS_PER_PARTITION // 2).bit_length()


def planned(partitions: int) -> dict[str, str]:
    """With partitions and joins chosen up front, adaptive planning only adds stages."""
    return {"spark.sql.shuffle.partitions": str(partitions), "spark.sql.adaptive.enabled": "false"}


def reduced(partitions: int) -> int:
    """Partitions for work on the aligned rows, which are far fewer than the input's."""
    return max(partitions // 16, min(partitions, 8))
