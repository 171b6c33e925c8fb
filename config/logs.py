"""Logging to standard error, with the Discord token and the TMDB API key redacted."""

import logging

from config.settings import Settings


class _RedactingFormatter(logging.Formatter):
    def __init__(self, secrets: list[str]) -> None:
        super().__init__("%(asctime)s %(levelname)-7s %(name)s: %(message)s")
        self._secrets = secrets

    def format(self, record: logging.LogRecord) -> str:
        line = super().format(record)
        for secret in self._secrets:
            line = line.replace(secret, "[redacted]")
        return line


def configure_logging(settings: Settings, user_error_type: type[Exception]) -> None:
    """Configure the root logger, and set Matinee's own loggers to `settings.log_level`.

    An exception of `user_error_type`, such as the error for a full disk, is logged as one line
    without its traceback.
    """

    def strip_traceback(record: logging.LogRecord) -> bool:
        if record.exc_info and isinstance(error := record.exc_info[1], user_error_type):
            record.msg, record.args, record.exc_info = f"{record.getMessage()}: {error}", None, None
        return True

    secrets = [settings.discord_token, settings.tmdb_api_key]
    handler = logging.StreamHandler()
    handler.setFormatter(
        _RedactingFormatter([secret.get_secret_value() for secret in secrets if secret])
    )
    handler.addFilter(strip_traceback)
    # Libraries stay at WARNING, because their debug output has whole payloads with members' notes.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    for package in ("bot", "core"):
        logging.getLogger(package).setLevel(settings.log_level)
