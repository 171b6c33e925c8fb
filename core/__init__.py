"""Matinee's domain logic, storage and file formats, independent of Discord."""
