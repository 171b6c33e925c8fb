"""Parsing of natural-language times, durations, recurrences and time zones."""
