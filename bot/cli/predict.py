"""The `matinee predict`, `recommend` and `evaluate` commands."""

import math
from functools import cache
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.output import print_notice, print_table
from core.errors import ErrorCode, MatineeError
from core.formats.tabular.hints import FilmAxis, ParseHints
from core.recommend.methods import Method
lazy from bot.cli.filled_sheet import print_sheet
lazy from bot.cli.frames import print_frames
lazy from config.settings import load_settings
lazy from core.batch.evaluation import evaluate_table
lazy from core.batch.filling import fill_sheet
lazy from core.batch.film_index import is_title
lazy from core.batch.list_request import ListRequest
lazy from core.batch.matched_table import BatchInputs
lazy from core.batch.result_tables import predict_table, recommend_table
lazy from core.batch.taste_predictor import DECIMALS
lazy from core.datasets.store import Dataset, fit_dataset, load_installed_dataset
lazy from core.formats.surveys.filled_workbook import MAX_WORKBOOK_CELLS, write_workbook
lazy from core.services.predictions.filters import parse_filters

PREDICT_COLUMNS = (
    "member", "film", "title", "mean", "member_bias", "film_bias", "taste",
    "predicted", "low", "high", "actual",
)  # fmt: skip
RECOMMEND_COLUMNS = ("member", "rank", "film", "title", "predicted")
EVALUATE_COLUMNS = ("method", "rmse", "mae", "in_range", "held_out")

RatingsArgument = Annotated[
    Path,
    typer.Argument(
        metavar="RATINGS", help="A survey, a long table, or a folder in MovieLens's layout."
    ),
]
MemberOption = Annotated[str | None, typer.Option(metavar="NAME", help="Only for this member.")]
MethodOption = Annotated[Method, typer.Option(help="How to predict.", case_sensitive=False)]
CommunityOption = Annotated[
    str | None,
    typer.Option(
        metavar="FOLDER|none",
        help="The ratings that taste builds on.  [default: the installed catalogue]",
    ),
]
ScaleOption = Annotated[
    int, typer.Option(min=2, max=100, metavar="N", help="The ratings are out of N.")
]
FilmsInOption = Annotated[
    FilmAxis | None,
    typer.Option(
        help="Which way round a survey is.  [default: by its headings or titles]",
        case_sensitive=False,
    ),
]
PeopleOption = Annotated[
    str | None,
    typer.Option(
        metavar="NAME,NAME",
        help="Which columns or rows of a survey are people.  [default: by headings and values]",
    ),
]


def run_predict(
    ratings: RatingsArgument,
    pairs: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Only these rows of member and film.")
    ] = None,
    member: MemberOption = None,
    grid: Annotated[
        bool, typer.Option("--grid", help="Give the survey back with its blanks predicted.")
    ] = False,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE.xlsx", help="Write the grid as a workbook.")
    ] = None,
    method: MethodOption = Method.TASTE,
    community: CommunityOption = None,
    scale: ScaleOption = 5,
    films_in: FilmsInOption = None,
    people: PeopleOption = None,
) -> None:
    """Predict what each member would give each film, part by part."""
    if pairs and (grid or output):
        raise MatineeError(
            "A grid has every film, so --pairs goes without --grid and --output.",
            ErrorCode.CONFLICTING_OPTIONS,
        )
    inputs = _build_inputs(ratings, community, scale, films_in, people)
    if output:
        _save_workbook(inputs, method, member, output)
    elif grid:
        print_sheet(fill_sheet(inputs, method, member))
    else:
        blocks = predict_table(inputs, method, pairs, member)
        print_frames(PREDICT_COLUMNS, blocks, _get_decimals_by_column(method))


def run_recommend(
    ratings: RatingsArgument,
    member: MemberOption = None,
    limit: Annotated[int, typer.Option("-n", min=1, metavar="N", help="Films for each.")] = 10,
    min_stars: Annotated[
        float | None, typer.Option(min=0, metavar="X", help="Only films predicted X or more.")
    ] = None,
    include_rated: Annotated[
        bool, typer.Option("--include-rated", help="Also films that the member has rated.")
    ] = False,
    only_listed: Annotated[
        bool, typer.Option("--only-listed", help="Only the films of RATINGS.")
    ] = False,
    genre: Annotated[str | None, typer.Option(metavar="NAME", help="Only this genre.")] = None,
    avoid: Annotated[str | None, typer.Option(metavar="NAME", help="Not this genre.")] = None,
    years: Annotated[
        str | None, typer.Option(metavar="SPAN", help="1994, 1990s, 1980-1999 or 2010-.")
    ] = None,
    about: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A director, actor, country, series or theme."),
    ] = None,
    max_minutes: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Only films known to be this short.")
    ] = None,
    like: Annotated[str | None, typer.Option(metavar="FILM", help="Films like this one.")] = None,
    method: MethodOption = Method.TASTE,
    community: CommunityOption = None,
    scale: ScaleOption = 5,
    films_in: FilmsInOption = None,
    people: PeopleOption = None,
) -> None:
    """List the best films for each member."""
    if min_stars is not None and not math.isfinite(min_stars):
        raise MatineeError(
            f"--min-stars must be a number of stars, such as 3.5, not {min_stars}.",
            ErrorCode.INVALID_RATING,
        )
    filters = parse_filters(genre, avoid, years, max_minutes or 0, min_stars or 0.0)
    request = ListRequest(limit, include_rated, only_listed, filters, about, like)
    recommendations = recommend_table(
        _build_inputs(ratings, community, scale, films_in, people), method, member, request
    )
    print_frames(RECOMMEND_COLUMNS, [recommendations], _get_decimals_by_column(method))


def run_evaluate(
    ratings: RatingsArgument,
    method: Annotated[
        Method | None,
        typer.Option(help="Only this method.  [default: all three]", case_sensitive=False),
    ] = None,
    community: CommunityOption = None,
    scale: ScaleOption = 5,
    films_in: FilmsInOption = None,
    people: PeopleOption = None,
) -> None:
    """Compare the methods' errors on held-out ratings."""
    inputs = _build_inputs(ratings, community, scale, films_in, people)
    results = evaluate_table(inputs, [method] if method else list(Method))
    print_table(
        EVALUATE_COLUMNS,
        [
            (name, f"{rmse:.4f}", f"{mae:.4f}", None if share is None else f"{share:.3f}", count)
            for name, rmse, mae, share, count in results
        ],
    )


def _save_workbook(inputs: BatchInputs, method: Method, member: str | None, output: Path) -> None:
    if output.suffix.casefold() != ".xlsx":
        raise MatineeError(
            f"--output must end in .xlsx, and {output} does not. For CSV, use --grid > FILE.csv.",
            ErrorCode.INVALID_OPTION,
        )
    if output.exists() and output.samefile(inputs.ratings_path):
        raise MatineeError(
            f"{output} holds the ratings. Give --output another name.",
            ErrorCode.CONFLICTING_OPTIONS,
        )
    write_workbook(fill_sheet(inputs, method, member, MAX_WORKBOOK_CELLS), output)
    print_notice(f"Wrote {output}.")


def _build_inputs(
    ratings: Path, community: str | None, scale: int, films_in: FilmAxis | None, people: str | None
) -> BatchInputs:
    @cache
    def get_installed_dataset() -> Dataset:
        return load_installed_dataset(load_settings().catalogue_dir)

    def load_community() -> Dataset | None:
        if not community:
            return get_installed_dataset()
        return None if community.casefold() == "none" else fit_dataset(Path(community))

    names = tuple(filter(None, map(str.strip, (people or "").split(","))))
    hints = ParseHints(
        scale, films_in, lambda label: is_title(label, get_installed_dataset().catalogue), names
    )
    return BatchInputs(ratings, load_community, print_notice, hints)


def _get_decimals_by_column(method: Method) -> dict[str, int]:
    """Return the number of decimal places to print for each numeric column.

    `Method.TEXTBOOK` rounds only its total, so its terms need more places to add up to it.
    """
    parts, total = {
        Method.TASTE: (DECIMALS, DECIMALS),
        Method.TEXTBOOK: (4, 2),
        Method.MEAN_OF_MEANS: (2, 2),
    }[method]
    return dict.fromkeys(("mean", "member_bias", "film_bias", "taste"), parts) | dict.fromkeys(
        ("predicted", "low", "high"), total
    )
