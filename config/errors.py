"""`SettingsError`, in its own module so that catching it does not import pydantic."""


class SettingsError(Exception):
    """A setting is missing or invalid. The message is one line that says how to fix it."""
