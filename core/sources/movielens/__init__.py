"""Downloading and reading data sets in MovieLens's layout."""
