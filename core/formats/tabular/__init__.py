"""Parsers of CSV files and Excel workbooks, and of their cells and headings."""
