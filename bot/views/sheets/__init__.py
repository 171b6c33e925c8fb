"""Views for importing a club's spreadsheet."""
