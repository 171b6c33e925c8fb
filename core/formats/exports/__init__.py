"""Parsers of other sites' export files, and the writer of Matinee's own exports."""
