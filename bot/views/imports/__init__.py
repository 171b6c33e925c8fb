"""Views for importing and exporting ratings."""
