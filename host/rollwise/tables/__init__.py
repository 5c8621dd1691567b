"""Tables as people and instruments save them: CSV, TSV, Excel and PQI files."""

from rollwise.tables.reading import read_table
from rollwise.tables.table import Table
from rollwise.tables.writing import csv_text, safe_cell, write_csv

__all__ = ["Table", "csv_text", "read_table", "safe_cell", "write_csv"]
