"""Lookup of time zones and countries by common name, city, abbreviation or UTC offset.

The first call loads and caches tables, which is too slow to run on the event loop.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from unicodedata import combining, normalize
from zoneinfo import ZoneInfo

from babel import Locale
from babel.core import get_global
from babel.dates import get_timezone_name

from core.errors import ErrorCode, MatineeError

CITIES_PATH = Path(__file__).with_name("cities.tsv")
STATES_PATH = Path(__file__).with_name("states.tsv")
"""`scripts.build_cities` generates this file and `CITIES_PATH`."""

SAME_NAME_POPULATION_RATIO = 20
"""A city or state with this many times the population of others of its name takes precedence."""
ZONE_CITY_RATIO = 3
"""The population ratio that applies instead to a city after which a time zone is named."""

_TZDATA = files("tzdata") / "zoneinfo"
_MONTH_FIRST_COUNTRIES = ("US", "CA", "PH", "PR")
_ZONE_ALIASES = {
    "America/New_York": ("eastern", "est", "edt", "et", "nyc", "washington dc"),
    "America/Chicago": ("central", "cdt", "ct"),
    "America/Denver": ("mountain", "mst", "mdt", "mt"),
    "America/Los_Angeles": ("pacific", "pst", "pdt", "pt"),
    "Australia/Sydney": ("aest", "aedt"),
    "Europe/Berlin": ("cet", "cest", "central european"),
    "Europe/London": ("gmt", "bst"),
    "UTC": ("utc", "etc/utc"),
}
"""Overrides for names that the tables map to several zones or to one without daylight saving."""

_COUNTRY_ALIASES = {
    "GB": ("uk", "britain", "great britain", "england", "scotland", "wales"),
    "AE": ("uae",),
    "NL": ("holland",),
    "US": ("us", "usa"),
}
_FIXED_OFFSET_ZONES = [f"Etc/GMT{hours:+}" for hours in range(-14, 13) if hours]
_OFFSET_PATTERN = re.compile(r"(?:utc|gmt)? ?([+-]) ?(\d\d?)(?::?([0-5]\d))?")

NameIndex = dict[str, list[str]]
"""A mapping from a normalized name to the time zones or country codes that it can refer to."""


def find_zones(text: str) -> list[str]:
    """Return the zones that `text` names exactly, one per distinct set of UTC offsets this year."""
    if offset_match := _OFFSET_PATTERN.fullmatch(
        text.strip().casefold().replace("\N{MINUS SIGN}", "-")
    ):
        sign, hours, minutes = offset_match.groups("0")
        return _find_fixed_offset_zones(
            timedelta(hours=int(sign + hours), minutes=int(sign + minutes))
        )
    zone_by_offsets: dict[object, str] = {}
    for zone in _load_zone_index().get(_normalize_name(text)) or _find_zones_in_area(text):
        zone_by_offsets.setdefault(
            tuple(day.utcoffset() for day in _sample_current_year(zone, step_days=1)), zone
        )
    return [*zone_by_offsets.values()]


def suggest_zones(text: str) -> dict[str, str]:
    """Return labels by zone for the exact matches of `text`, or else for its prefix matches."""
    zones = find_zones(text)
    if not zones:
        zones = _sort_by_population(
            _search_by_prefix(_load_zone_index(), _normalize_name(text.partition(",")[0]))
        )
    return {zone: _format_zone_label(zone) for zone in zones}


def format_zone_name(zone: str) -> str:
    """Return the display name of `zone`. For example, tzdata's `Etc/GMT-2` is shown as UTC+2."""
    if fixed_offset_match := re.fullmatch(r"Etc/GMT([+-]\d+)", zone):
        return f"UTC{-int(fixed_offset_match[1]):+}"
    return zone


def is_month_first(time_zone: str) -> bool:
    """Return True if the country of `time_zone` writes dates month first (3/4 is 4 March)."""
    return _load_zone_countries().get(time_zone) in _MONTH_FIRST_COUNTRIES


def suggest_regions(text: str) -> dict[str, str]:
    """Return country names by code for the exact match of `text`, or else its prefix matches."""
    name = _normalize_name(text)
    codes = (
        [name.upper()] if name.upper() in _load_region_names() else _load_country_index().get(name)
    )
    return {
        code: _load_region_names()[code]
        for code in codes or _search_by_prefix(_load_country_index(), name)
    }


def resolve_region(text: str) -> str:
    """Return the code of the one country that `text` matches, or raise `MatineeError`."""
    if len(regions := suggest_regions(text)) != 1:
        raise MatineeError(
            f"“{text}” does not name one country. Pick it from the suggestions.",
            ErrorCode.UNKNOWN_FILTER_VALUE,
        )
    return next(iter(regions))


def _find_zones_in_area(text: str) -> list[str]:
    """Return the zones for a `town, area` text such as `Portland, Oregon`.

    If the town is not listed, return all zones of the state or country.
    """
    town, _, area = map(_normalize_name, text.rpartition(","))
    states = [
        zone
        for name, zone, _, code in _read_tsv(STATES_PATH)
        if area in map(_normalize_name, (name, code))
    ]
    codes = _load_country_index().get(area, [area.upper()])
    zones = states + [zone for zone, code in _load_zone_countries().items() if code in codes]
    return (
        [zone for zone in zones if zone in _load_city_index().get(town, [])] or zones
        if town
        else []
    )


def _format_zone_label(zone: str) -> str:
    country = _load_region_names().get(_load_zone_countries().get(zone, ""))
    return " · ".join(filter(None, (format_zone_name(zone).replace("_", " "), country)))


def _find_fixed_offset_zones(offset: timedelta) -> list[str]:
    """Return a list of one zone that has `offset` all year, or []. Every whole hour has one."""
    for zone in ("UTC", *_FIXED_OFFSET_ZONES, *_sort_by_population(_load_zone_countries())):
        if all(day.utcoffset() == offset for day in _sample_current_year(zone)):
            return [zone]
    return []


def _sample_current_year(zone: str, step_days: int = 90) -> list[datetime]:
    """Return local noon in `zone` for every `step_days` days of the current year."""
    first_noon = datetime(datetime.now(UTC).year, 1, 1, 12, tzinfo=ZoneInfo(zone))
    return [first_noon + timedelta(days=days) for days in range(0, 365, step_days)]


def _sort_by_population(zones: Iterable[str]) -> list[str]:
    return sorted(zones, key=lambda zone: -_load_zone_populations()[zone])


def _search_by_prefix(index: NameIndex, prefix: str) -> list[str]:
    names = (name for name in index if f" {prefix}" in f" {name}")
    return [*dict.fromkeys(value for name in names for value in index[name])]


def _normalize_name(text: str) -> str:
    """Remove case, accents, punctuation, a leading "the" and the "time" of `Berlin time`."""
    letters = "".join(c for c in normalize("NFKD", text.casefold()) if not combining(c))
    words = " ".join(re.findall(r"[^\W_]+|\+", letters.replace("&", " and ")))
    return re.sub(r"^the | (standard |daylight )?time$", "", re.sub(r"\bst\b", "saint", words))


def _build_name_index(pairs: Iterable[tuple[str, str]]) -> NameIndex:
    index: NameIndex = defaultdict(list)
    for name, value in pairs:
        if value not in (values := index[_normalize_name(name)]):
            values.append(value)
    return dict(index)


@cache
def _load_zone_index() -> NameIndex:
    """Build the index of zone names. If several tables have a name, the last one overrides."""
    zones = _sort_by_population(_load_zone_countries())
    aliases = {alias: zone for alias, zone in get_global("zone_aliases").items() if zone in zones}
    keys = aliases | {zone: zone for zone in (*zones, *_FIXED_OFFSET_ZONES)}
    states = _build_name_index((name, zone) for name, zone, *_ in _read_tsv(STATES_PATH))
    countries = {
        name: [zone for zone in zones if _load_zone_countries()[zone] in codes]
        + states.get(name, [])
        for name, codes in _load_country_index().items()
    }
    days = [(day, zone) for zone in zones for day in _sample_current_year(zone)]
    abbreviations = ((f"{day:%Z}", zone) for day, zone in days)
    return (
        _build_name_index((get_timezone_name(day, locale="en"), zone) for day, zone in days)
        | _build_name_index(
            (name, zone)
            for _, zone, _, *alternate_names in _read_tsv(CITIES_PATH)
            for name in alternate_names
        )
        | _build_name_index((alias.rpartition("/")[2], zone) for alias, zone in aliases.items())
        | _build_name_index(keys.items())
        | _build_name_index(
            [*_iter_dominant_zones(), *((zone.rpartition("/")[2], zone) for zone in zones)]
        )
        | countries
        | _build_name_index((name, zone) for name, zone in abbreviations if name.isalpha())
        | _build_name_index((name, zone) for zone, names in _ZONE_ALIASES.items() for name in names)
    )


def _iter_dominant_zones() -> Iterable[tuple[str, str]]:
    """Yield (name, zone) for cities and states, unless a much larger one has the same name."""
    min_populations: dict[str, float] = {}
    rows = sorted([*_read_tsv(CITIES_PATH), *_read_tsv(STATES_PATH)], key=lambda row: -int(row[2]))
    for name, zone, population, *_ in rows:
        ratio = (
            ZONE_CITY_RATIO
            if zone.endswith(f"/{name.replace(' ', '_')}")
            else SAME_NAME_POPULATION_RATIO
        )
        if int(population) > min_populations.setdefault(
            _normalize_name(name), int(population) / ratio
        ):
            yield name, zone


@cache
def _load_city_index() -> NameIndex:
    return _build_name_index((name, zone) for name, zone, *_ in _read_tsv(CITIES_PATH))


@cache
def _load_zone_populations() -> Counter[str]:
    """Return the total population of the listed cities in each zone."""
    populations = Counter[str]()
    for _, zone, population, *_ in _read_tsv(CITIES_PATH):
        populations[zone] += int(population)
    return populations


@cache
def _load_zone_countries() -> dict[str, str]:
    return {zone: code for code, _, zone, *_ in _read_tsv(_TZDATA / "zone.tab")}


@cache
def _load_region_names() -> dict[str, str]:
    names = Locale("en").territories
    return {code: names.get(code, name) for code, name in _read_tsv(_TZDATA / "iso3166.tab")}


@cache
def _load_country_index() -> NameIndex:
    aliases = [(code, name) for code, names in _COUNTRY_ALIASES.items() for name in names]
    names = [*_load_region_names().items(), *_read_tsv(_TZDATA / "iso3166.tab"), *aliases]
    return _build_name_index((name, code) for code, name in names)


def _read_tsv(file: Traversable) -> list[list[str]]:
    lines = file.read_text("utf-8").splitlines()
    return [line.split("\t") for line in lines if not line.startswith("#")]
