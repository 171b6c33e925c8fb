"""The export of a person's data other than current ratings, lists, nominations and votes."""

from core.storage.engine.database import Reader

PersonalDataRow = tuple[str, int | None, int | None, str | None, int | None, str | None]
"""The kind of record, club id, timestamp, film title, film year and detail text."""


async def list_personal_data(db: Reader, person_id: int) -> list[PersonalDataRow]:
    return await db.fetch_all(
        """
        WITH facts (kind, place, at, film_id, detail) AS (
            SELECT 'name in a club', club_id, NULL, NULL, name
            FROM memberships WHERE person_id = ?1
            UNION ALL SELECT 'sharing', club_id, NULL, NULL, sharing
            FROM memberships WHERE person_id = ?1
            UNION ALL SELECT 'asked to share', club_id, NULL, NULL, NULL
            FROM sharing_questions WHERE person_id = ?1
            UNION ALL SELECT 'rating in a club', club_id, rated_at, film_id, stars
            FROM club_ratings WHERE person_id = ?1
            UNION ALL SELECT 'prediction', NULL, NULL, film_id, round(predicted, 2)
            FROM ratings WHERE person_id = ?1 AND predicted NOT NULL
            UNION ALL SELECT 'prediction', club_id, starts_at, film_id, round(predicted, 2)
            FROM reveals JOIN nights ON nights.id = night_id
            WHERE person_id = ?1 AND predicted NOT NULL
            UNION ALL SELECT 'rating at a night', club_id, starts_at, film_id, stars
            FROM reveals JOIN nights ON nights.id = night_id WHERE person_id = ?1 AND stars NOT NULL
            UNION ALL SELECT 'not seen', place, marked_at, film_id, NULL
            FROM marks WHERE person_id = ?1 AND kind = 'unseen'
            UNION ALL SELECT 'followed diary', NULL, NULL, NULL, username
            FROM diaries WHERE person_id = ?1
            UNION ALL SELECT 'diary entry', NULL, watched_at, film_id, coalesce(question, score)
            FROM diary_entries WHERE person_id = ?1
            UNION ALL SELECT 'rating that a diary replaced', club_id, old_rated_at, film_id,
                old_stars
            FROM diary_ratings WHERE person_id = ?1 AND old_stars NOT NULL
            UNION ALL SELECT 'mark that a diary removed', place, marked_at, film_id, kind
            FROM diary_marks WHERE person_id = ?1 AND NOT is_added
            UNION ALL SELECT 'diary was confirmed', club_id, NULL, NULL, NULL
            FROM diary_claims WHERE person_id = ?1
            UNION ALL SELECT 'diary is posted', club_id, NULL, NULL, NULL
            FROM diary_audiences WHERE person_id = ?1
            UNION ALL SELECT 'diary post', club_id, created_at, film_id, review
            FROM diary_posts JOIN posted_entries ON post_id = id WHERE person_id = ?1
            UNION ALL SELECT 'took a rating back', NULL, unrated_at, NULL, NULL
            FROM unratings WHERE person_id = ?1
            UNION ALL SELECT 'name in a sheet', club_id, NULL, NULL, name
            FROM sheet_columns JOIN sheets ON sheets.id = sheet_id WHERE person_id = ?1
            UNION ALL SELECT 'rating in a sheet', club_id, starts_at, film_id, stars
            FROM sheet_columns JOIN sheet_ratings USING (sheet_id, position)
            JOIN nights ON nights.id = night_id WHERE person_id = ?1
            UNION ALL SELECT DISTINCT 'unanswered title of an import', NULL, NULL, NULL,
                title || iif(year, ' (' || year || ')', '')
            FROM unanswered_titles WHERE person_id = ?1
            UNION ALL SELECT 'viewing', NULL, watched_at, film_id, NULL
            FROM viewings WHERE person_id = ?1
            UNION ALL SELECT DISTINCT
                iif(table_name = 'notes', 'note', 'rating') || ' before a merge',
                NULL, json_extract(value, '$.rated_at'), film_id,
                ifnull(json_extract(value, '$.stars'), json_extract(value, '$.text'))
            FROM merged_rows JOIN film_merges ON film_merges.id = merge_id,
                json_each(json_array(source_row, target_row))
            WHERE person_id = ?1 AND table_name IN ('ratings', 'notes') AND value NOT NULL
            UNION ALL SELECT 'pitch', club_id, nominated_at, film_id, pitch
            FROM nominations WHERE person_id = ?1 AND pitch NOT NULL
            UNION ALL SELECT 'can make a date', club_id, date_ticks.starts_at, NULL, NULL
            FROM date_ticks JOIN nights ON nights.id = night_id WHERE person_id = ?1
            UNION ALL SELECT 'theme', club_id, closes_at, NULL, json_extract(rules, '$.theme.name')
            FROM polls WHERE json_extract(rules, '$.theme.author_id') = ?1 AND night_id IS NULL
            UNION ALL SELECT 'theme', club_id, starts_at, NULL, json_extract(plan, '$.theme.name')
            FROM nights WHERE json_extract(plan, '$.theme.author_id') = ?1
            UNION ALL SELECT 'added film', place, NULL, film_id, NULL
            FROM added_films WHERE person_id = ?1
            UNION ALL SELECT 'started poll', club_id, closes_at, NULL,
                json_extract(rules, '$.question')
            FROM polls WHERE creator_id = ?1
            UNION ALL SELECT 'planned night', club_id, starts_at, film_id,
                json_extract(plan, '$.name')
            FROM nights WHERE organiser_id = ?1
            UNION ALL SELECT 'turn to pick', club_id, starts_at, film_id, NULL
            FROM nights WHERE picker_id = ?1
            UNION ALL SELECT 'turn to pick', club_id, starts_at, NULL, 'passed'
            FROM passes JOIN nights ON nights.id = night_id
            WHERE person_id = ?1
        )
        SELECT kind, nullif(place, 0), at, title, year, CAST(detail AS TEXT)
        FROM facts LEFT JOIN films ON films.id = film_id ORDER BY kind, place, at, title
        """,
        person_id,
    )
