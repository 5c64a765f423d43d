"""Workbooks. Calamine reads the values; what a sheet shows beyond them is read for each format."""
