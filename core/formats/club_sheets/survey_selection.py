"""Selects the people of a survey for the command line, where no manager can be asked."""

from core.errors import ErrorCode, MatineeError
from core.formats.club_sheets.records import Assessment, ColumnKind
from core.formats.surveys.ratings_table import normalize_label
from core.formats.tabular.hints import ParseHints


def select_people(
    assessments: dict[int, Assessment], file_name: str, hints: ParseHints
) -> tuple[list[int], list[str]]:
    """Return the keys of the people in `assessments`, and notices about the assumed ones.

    `hints.people` overrides the assessments. Raise `MatineeError` if it has an unknown name, or if
    it is empty and a column is `UNLIKELY_PERSON`.
    """
    if hints.people:
        indexes = {
            normalize_label(assessment.name): index for index, assessment in assessments.items()
        }
        for name in hints.people:
            if normalize_label(name) not in indexes:
                names = ", ".join(assessment.name for assessment in assessments.values())
                raise MatineeError(
                    f"--people: {file_name} has no {name!r}. It has {names}.",
                    ErrorCode.MEMBER_NOT_FOUND,
                )
        return sorted({indexes[normalize_label(name)] for name in hints.people}), []
    included_assessments = {
        i: assessment
        for i, assessment in assessments.items()
        if assessment.kind.is_included_by_default
    }
    for name, kind, reason, _ in assessments.values():
        if kind is ColumnKind.UNLIKELY_PERSON:
            example = (
                ",".join(assessment.name for assessment in included_assessments.values()) or name
            )
            raise MatineeError(
                f"{file_name}: {name[:60]!r} may not be a person ({reason}). "
                f"List the people, as in --people {example[:200]!r}.",
                ErrorCode.AMBIGUOUS_NAME,
            )
    assumed_names = ", ".join(
        assessment.name
        for assessment in included_assessments.values()
        if assessment.kind.is_unclear
    )
    notice = f"Read as people: {assumed_names[:300]}. If that is wrong, add --people NAME,NAME."
    return [*included_assessments], [notice] if assumed_names else []
