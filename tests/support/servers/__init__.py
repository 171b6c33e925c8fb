"""Fakes of external services, served on the loopback interface."""
