"""Reads clubs' spreadsheets for `/manage import-sheet`, `/import` and `matinee predict`."""
