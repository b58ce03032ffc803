"""The statements that register the tables in a catalog."""

import re

from recspark.errors import InputError
from recspark.storage.location import Location
from recspark.tables import COUNT, FLAG, REAL, TABLES, TEXT, TIME

_TEMPLATES = {
    "spark": """CREATE TABLE IF NOT EXISTS {schema}.{table} (
{columns}
) USING parquet PARTITIONED BY (run_date) LOCATION {location};
MSCK REPAIR TABLE {schema}.{table};""",
    "trino": """CREATE TABLE IF NOT EXISTS {schema}.{table} (
{columns}
) WITH (format = 'PARQUET', partitioned_by = ARRAY['run_date'], external_location = {location});
CALL system.sync_partition_metadata('{schema}', '{table}', 'FULL');""",
    "athena": """CREATE EXTERNAL TABLE IF NOT EXISTS {schema}.{table} (
{columns}
) PARTITIONED BY (run_date date) STORED AS PARQUET LOCATION {location}
TBLPROPERTIES (
  'projection.enabled' = 'true', 'projection.run_date.type' = 'date',
  'projection.run_date.format' = 'yyyy-MM-dd', 'projection.run_date.range' = '2000-01-01,NOW+1DAY'
);""",
}


def ddl(root: Location, dialect: str, schema: str) -> str:
    if not re.fullmatch(r"[A-Za-z]\w*", schema, re.ASCII):
        raise InputError(f"--schema: {schema!r} should be letters, digits and underscores.")
    is_trino = dialect == "trino"
    quote = '"' if is_trino else "`"
    types = {
        TEXT: "varchar" if is_trino else "string",
        COUNT: "bigint",
        REAL: "double",
        FLAG: "boolean",
        TIME: "timestamp",
    }
    base = f"file://{root.path}" if root.is_local else root.uri
    base = re.sub(r"^s3[an]:", "s3:", base) if dialect == "athena" else base
    statements = [f"CREATE SCHEMA IF NOT EXISTS {schema};"]
    # A catalog refuses a folder that isn't there, so tables that an older output may lack go last or wait.
    for table, spec in sorted(TABLES.items(), key=lambda entry: entry[1].since):
        if root.is_local and (root / "runs").exists() and not (root / table).exists():
            continue
        columns = [f"  {quote}{field.name}{quote} {types[field.type]}" for field in spec.schema]
        columns += [] if dialect == "athena" else ["  run_date date"]
        path = f"{base}/{table}"
        escaped = path.replace("'", "''") if is_trino else re.sub(r"['\\]", r"\\\g<0>", path)
        statement = _TEMPLATES[dialect]
        statements.append(
            statement.format(schema=schema, table=table, columns=",\n".join(columns), location=f"'{escaped}'")
        )
    return "\n\n".join(statements)
