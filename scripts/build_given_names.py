"""Write `core/formats/club_sheets/given_names.txt` from the given names in Faker's locales (MIT).

Usage: uv run --with faker python -m scripts.build_given_names
"""

from collections import Counter
from importlib import import_module
from pkgutil import iter_modules

from core.formats.club_sheets.person_names import GIVEN_NAMES_PATH, normalize_name

PROVIDER_PACKAGE = "faker.providers.person"


def load_names(locale: str) -> set[str]:
    """Return the normalized one-word given names of `locale`."""
    provider = import_module(f"{PROVIDER_PACKAGE}.{locale}").Provider
    names = provider.first_names
    names = names.fget(provider) if isinstance(names, property) else names
    return {normalize_name(name) for name in names if name.isalpha()}


def main() -> None:
    locales = [module.name for module in iter_modules(import_module(PROVIDER_PACKAGE).__path__)]
    locale_counts = Counter(name for locale in locales for name in load_names(locale))
    # A name that occurs in only one locale is often an ordinary word in another language.
    names = {name for name, count in locale_counts.items() if count > 1} | load_names("en_US")
    GIVEN_NAMES_PATH.write_text("".join(f"{name}\n" for name in sorted(names)), encoding="utf-8")


if __name__ == "__main__":
    main()
