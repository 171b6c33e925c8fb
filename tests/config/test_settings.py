import logging

import pytest

from config.errors import SettingsError
from config.logs import configure_logging
from config.settings import load_settings

pytestmark = pytest.mark.usefixtures("data_dir")


def test_a_token_with_spaces_around_it_is_kept_out_of_the_log(monkeypatch, capsys):
    monkeypatch.setenv("DISCORD_TOKEN", " not-a-real-token\n")
    monkeypatch.setattr(logging.root, "handlers", [])
    settings = load_settings()
    configure_logging(settings, SettingsError)
    logging.getLogger("library").warning("Sent %s.", settings.require_discord_token())
    assert "Sent [redacted]." in capsys.readouterr().err


def test_a_blank_token_is_a_missing_one(monkeypatch):
    monkeypatch.setenv("DISCORD_TOKEN", " ")
    with pytest.raises(SettingsError, match="not set"):
        load_settings().require_discord_token()


def test_a_bad_region_is_explained_in_words(monkeypatch):
    monkeypatch.setenv("MATINEE_REGION", "usa")
    with pytest.raises(SettingsError, match=r"MATINEE_REGION is 'usa'\. .* two letters"):
        load_settings()
