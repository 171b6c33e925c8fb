"""Settings, read from environment variables and a `.env` file in the working directory."""

import os
from pathlib import Path
from typing import Annotated, Literal

from platformdirs import user_data_path
from pydantic import AfterValidator, BeforeValidator, Field, HttpUrl, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from config.errors import SettingsError

LogLevel = Literal["DEBUG", "INFO", "WARNING", "ERROR"]

WIKIMEDIA_SPARQL_URLS = (
    "https://query-next.wikidata.org/sparql",
    "https://query.wikidata.org/sparql",
)
"""The default endpoint, then its predecessor, which is the fallback until it is retired."""


class Settings(BaseSettings):
    """The operator's settings. Each `description` is shown when its field fails validation."""

    model_config = SettingsConfigDict(
        env_prefix="MATINEE_",
        env_file=".env",
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        extra="ignore",
        frozen=True,
        str_strip_whitespace=True,
    )

    discord_token: SecretStr | None = Field(None, validation_alias="DISCORD_TOKEN")
    tmdb_api_key: SecretStr | None = Field(None, validation_alias="TMDB_API_KEY")
    data_dir: Annotated[Path, BeforeValidator(os.path.expanduser)] = Field(
        default_factory=lambda: user_data_path("matinee", appauthor=False)
    )
    log_level: Annotated[LogLevel, BeforeValidator(str.upper)] = "INFO"
    auto_catalog: bool = True
    catalog_url: HttpUrl = HttpUrl("https://files.grouplens.org/datasets/movielens/ml-32m.zip")
    sparql_url: HttpUrl | Literal["off"] = Field(
        HttpUrl(WIKIMEDIA_SPARQL_URLS[0]), description="It should be a URL, or off"
    )
    lookups: bool = True
    region: Annotated[str, AfterValidator(str.upper)] = Field(
        "US", pattern=r"^[A-Za-z]{2}$", description="It should be a country's two letters, like GB"
    )
    contact: str = Field("", pattern=r"^[ -~]*$", description="It should be ASCII text")
    wikidata_url: HttpUrl = HttpUrl("https://www.wikidata.org/w/api.php")
    tmdb_url: HttpUrl = HttpUrl("https://api.themoviedb.org/3")
    feeds: bool = True
    letterboxd_url: HttpUrl = HttpUrl("https://letterboxd.com")

    def require_discord_token(self) -> str:
        """Return the token, or raise `SettingsError` if `DISCORD_TOKEN` is not set."""
        if not self.discord_token:
            raise SettingsError(
                "DISCORD_TOKEN is not set. Copy the token from your application's Bot page at "
                "https://discord.com/developers/applications into .env as DISCORD_TOKEN=..."
            )
        return self.discord_token.get_secret_value()

    @property
    def has_custom_sparql_url(self) -> bool:
        return "sparql_url" in self.model_fields_set

    @property
    def sparql_urls(self) -> tuple[str, ...]:
        """The SPARQL endpoints in the order to try. A custom `sparql_url` has no fallback."""
        if not self.has_custom_sparql_url:
            return WIKIMEDIA_SPARQL_URLS
        return () if self.sparql_url == "off" else (str(self.sparql_url),)

    @property
    def uses_wikimedia_sparql(self) -> bool:
        return any(url in WIKIMEDIA_SPARQL_URLS for url in self.sparql_urls)

    @property
    def database_path(self) -> Path:
        return self.data_dir / "matinee.db"

    @property
    def catalogue_dir(self) -> Path:
        return self.data_dir / "catalogue"


def load_settings() -> Settings:
    """Read the settings. Raise `SettingsError` for an invalid value or an unreadable `.env`."""
    try:
        return Settings()
    except ValidationError as error:
        first_error = error.errors()[0]
        name = str(first_error["loc"][0])
        requirement = Settings.model_fields[name].description or first_error["msg"]
        raise SettingsError(
            f"MATINEE_{name.upper()} is {first_error['input']!r}. {requirement}: "
            "change it in .env or the environment."
        ) from None
    except (OSError, UnicodeDecodeError) as error:
        raise SettingsError(f".env cannot be read ({error}). Save it as UTF-8 text.") from None
