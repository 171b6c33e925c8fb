"""Rules for the films in a list: filters, series order, diversity and shared facts."""
