"""The query for the onboarding progress of a person and their club."""

from core.storage.engine.database import Reader


async def get_onboarding_progress(
    db: Reader, scope_id: int, person_id: int
) -> tuple[int, bool, bool]:
    """Return the person's rating count, whether they nominated here, and if the club has nights."""
    [(rating_count, has_nominated, has_nights)] = await db.fetch_all(
        """
        SELECT (SELECT count(*) FROM ratings WHERE person_id = ?2),
            EXISTS (SELECT 1 FROM nominations WHERE club_id = ?1 AND person_id = ?2),
            EXISTS (
                SELECT 1 FROM nights LEFT JOIN date_polls ON night_id = id
                WHERE club_id = ?1 AND (state != 'draft' OR closes_at NOT NULL)
            )
        """,
        scope_id,
        person_id,
    )
    return rating_count, bool(has_nominated), bool(has_nights)
