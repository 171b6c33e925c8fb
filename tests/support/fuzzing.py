"""Fuzz targets for every parser of user input, with the invariants of their results."""

import asyncio
import random
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from bot.actions.base import Action
from bot.interactions.discovery import find_cog_classes
from core.catalogue.catalogue import Catalogue
from core.errors import ErrorCode, MatineeError
from core.formats.export_reader import read_export
from core.formats.exports.writer import write_csv
from core.formats.rating_files import read_ratings
from core.search.film_search import resolve_query, search_films
from core.services.imports.plan import REPORT_COLUMNS, ImportChoices, plan_import
from core.services.polls.film_lists import parse_film_list
from core.services.predictions.filters import parse_year_range
from core.time_parser.parser import parse_duration, parse_time
from tests.support import mutations
from tests.support.mutations import mutate_file, mutate_text

VALID_OUTCOMES = {"read", "refused"}
NOW = 1_800_000_000
ZONES = ["UTC", "Europe/London", "America/New_York", "Australia/Lord_Howe", "Pacific/Kiritimati"]
MAX_CPU_SECONDS = 2.0
"""The CPU time limit for parsing one input."""


class FuzzTargets:
    """The fuzz targets. Each `_check_*` method parses one input and asserts its invariants."""

    def __init__(self, catalogue: Catalogue, directory: Path, rng: random.Random) -> None:
        self._catalogue = catalogue
        self._file = directory / "ratings.csv"
        self._rng = rng
        list(find_cog_classes("bot.cogs"))  # Importing the cogs defines every action.
        self._actions = {kind.tag: kind for kind in _iter_subclasses(Action) if kind.tag}

    def get_targets(self) -> dict[str, tuple[Callable[[], Any], Callable[[Any], None]]]:
        """Return the input generator and the check function of each target, by name."""
        rng = self._rng
        return {
            "surveys": (
                lambda: mutate_file(rng.choice(mutations.SURVEYS), rng),
                self._check_survey,
            ),
            "exports": (
                lambda: mutate_file(rng.choice(mutations.EXPORTS), rng),
                self._check_export,
            ),
            "titles": (lambda: mutate_text(rng.choice(mutations.TITLES), rng), self._check_title),
            "times": (lambda: mutate_text(rng.choice(mutations.TIMES), rng), self._check_time),
            "buttons": (self._generate_button_id, self._check_button),
        }

    def _check_survey(self, data: bytes) -> None:
        self._file.write_bytes(data)
        stars = read_ratings(self._file).ratings.stars
        assert ((stars >= 0.5) & (stars <= 5)).all()

    def _check_export(self, data: bytes) -> None:
        export = read_export(data, "ratings.csv")
        lines = plan_import(export, self._catalogue, ImportChoices(10, {}))
        assert len(lines) == len(export.entries)
        assert all(line.stars is None or 2 * line.stars in range(1, 11) for line in lines)
        write_csv("report.csv", REPORT_COLUMNS, [line.to_report_row() for line in lines])

    def _check_title(self, text: str) -> None:
        films = search_films([self._catalogue], text, 25)
        assert len({film.id for film in films}) == len(films) <= 25
        match = resolve_query([self._catalogue], text)
        assert not (match.film and match.candidates)
        parse_film_list([self._catalogue], text, 10)

    def _check_time(self, text: str) -> None:
        with suppress(MatineeError):
            assert parse_duration(text) >= 60
        with suppress(MatineeError):
            first, last = parse_year_range(text)
            assert first <= last or not last
        parsed_times = asyncio.run(parse_time(text, NOW, self._rng.choice(ZONES)))
        assert all(parsed_time.start > NOW for parsed_time in parsed_times)

    def _generate_button_id(self) -> str:
        rng = self._rng
        values = f"[{','.join(rng.choices(mutations.BUTTON_VALUES, k=rng.randint(0, 4)))}]"
        return rng.choice([*self._actions]) + rng.choice([values, mutate_text(values, rng)])[:80]

    def _check_button(self, text: str) -> None:
        try:
            action = self._actions[text.partition("[")[0]].decode(text)
        except KeyError, ValueError:
            raise MatineeError("not a button", ErrorCode.STALE_INTERACTION) from None
        assert type(action).decode(action.encode()) == action


def _iter_subclasses(base: type[Action]) -> Iterator[type[Action]]:
    for subclass in base.__subclasses__():
        yield subclass
        yield from _iter_subclasses(subclass)


def classify_outcome(read: Callable[[Any], None], fuzz_input: object) -> str:
    """Call `read(fuzz_input)`, and return "read", "refused" or a description of the failure."""
    started = time.process_time()
    try:
        read(fuzz_input)
        result = "read"
    except MatineeError as error:
        result = "refused" if "\n" not in str(error) else "a message of several lines"
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        result = f"{type(error).__name__} at {frame.filename}:{frame.lineno}"
    return result if time.process_time() - started < MAX_CPU_SECONDS else "too slow"
