"""DuckDB, as a reader of text files and nothing else."""

import functools

import duckdb


@functools.cache
def _database() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "temp_directory": "",
            "enable_external_file_cache": False,
        }
    )


def connect() -> duckdb.DuckDBPyConnection:
    database = _database().cursor()
    database.execute("SET enable_progress_bar = false")
    return database


def literal(text: str) -> str:
    """Text as an SQL string. Bound parameters would import pandas, which is slow to load."""
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def cause(error: Exception) -> str:
    """DuckDB's account of a fault, without its advice on options that our users cannot set."""
    account = str(error).split("Possible ")[0].split("The search space")[0].split("Try ")[0]
    return " ".join(account.removeprefix("Invalid Input Error: ").split())[:400]
