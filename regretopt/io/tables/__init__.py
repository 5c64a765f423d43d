"""Reads tables from CSV files, workbooks and data frames. `table.read_table` is the entry point."""
