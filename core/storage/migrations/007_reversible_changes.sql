-- Reversible film merges. See core/storage/queries/catalogue/merge_log.py.
CREATE TABLE film_merges (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    film_id INTEGER NOT NULL REFERENCES films ON DELETE CASCADE,  -- the target
    source_id INTEGER NOT NULL,  -- with the next columns, the source's row in `films`
    title TEXT NOT NULL,
    year INTEGER,
    genres INTEGER NOT NULL,
    imdb_id TEXT,
    tmdb_id INTEGER
) STRICT;
CREATE INDEX film_merges_by_film ON film_merges (film_id);

CREATE TABLE merged_rows (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    merge_id INTEGER NOT NULL REFERENCES film_merges ON DELETE CASCADE,
    table_name TEXT NOT NULL,
    film_column TEXT NOT NULL,
    parent_table TEXT,
    person_id INTEGER REFERENCES people ON DELETE CASCADE,
    club_id INTEGER REFERENCES clubs ON DELETE CASCADE,
    source_row TEXT NOT NULL,  -- JSON, as are the next two
    target_row TEXT,  -- the target film's row with the same key, before the merge
    merged_row TEXT  -- and after it
) STRICT;
CREATE INDEX merged_rows_by_merge ON merged_rows (merge_id, person_id);
CREATE INDEX merged_rows_by_person ON merged_rows (person_id);
CREATE INDEX merged_rows_by_club ON merged_rows (club_id) WHERE club_id IS NOT NULL;

-- The title of a source film may have been typed by a person, so it goes with the last row.
CREATE TRIGGER merged_row_deleted AFTER DELETE ON merged_rows
WHEN NOT EXISTS (SELECT 1 FROM merged_rows WHERE merge_id = old.merge_id) BEGIN
    DELETE FROM film_merges WHERE id = old.merge_id;
END;

-- Withdrawing a row of a merged film deletes its logged copies.
CREATE TRIGGER merged_rating_withdrawn AFTER DELETE ON ratings BEGIN
    DELETE FROM merged_rows
    WHERE merge_id IN (SELECT id FROM film_merges WHERE film_id = old.film_id)
        AND person_id = old.person_id
        AND (table_name IN ('ratings', 'viewings') OR parent_table = 'ratings');
END;

CREATE TRIGGER merged_note_withdrawn AFTER DELETE ON notes BEGIN
    DELETE FROM merged_rows
    WHERE merge_id IN (SELECT id FROM film_merges WHERE film_id = old.film_id)
        AND person_id = old.person_id
        AND table_name = 'notes' AND json_extract(source_row, '$.place') = old.place;
END;

CREATE TRIGGER merged_club_rating_withdrawn AFTER DELETE ON club_ratings BEGIN
    DELETE FROM merged_rows
    WHERE merge_id IN (SELECT id FROM film_merges WHERE film_id = old.film_id)
        AND person_id = old.person_id AND table_name = 'club_ratings' AND club_id = old.club_id;
END;

CREATE TRIGGER merged_mark_withdrawn AFTER DELETE ON marks BEGIN
    DELETE FROM merged_rows
    WHERE merge_id IN (SELECT id FROM film_merges WHERE film_id = old.film_id)
        AND person_id = old.person_id
        AND 'marks' IN (table_name, parent_table) AND json_extract(source_row, '$.kind') = old.kind;
END;

-- Films that a command stored again after their merge. It is emptied before each commit.
CREATE TABLE stale_films (id INTEGER PRIMARY KEY) STRICT;

CREATE TRIGGER stale_film_stored AFTER INSERT ON films BEGIN
    INSERT OR IGNORE INTO stale_films (id) SELECT old_id FROM merged_films WHERE old_id = new.id;
END;

-- Withdrawals: row changes that are committed, on their way to journal.db.
-- core/storage/engine/change_capture.py explains it.
CREATE TABLE journal_outbox (
    number INTEGER NOT NULL,
    position INTEGER NOT NULL,
    table_name TEXT NOT NULL,
    row_hash BLOB NOT NULL,
    owner_hash BLOB,
    operation TEXT NOT NULL,
    payload TEXT NOT NULL,
    PRIMARY KEY (number, position)
) STRICT, WITHOUT ROWID;

-- Diaries: an `account_id` tells apart the Letterboxd accounts that one person has followed,
-- without keeping their usernames.
ALTER TABLE diaries ADD COLUMN account_id INTEGER NOT NULL DEFAULT 0;
ALTER TABLE diary_entries ADD COLUMN account_id INTEGER NOT NULL DEFAULT 0;

-- The servers in which a person confirmed their diary. That makes nobody a member.
CREATE TABLE diary_claims (
    person_id INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
    club_id INTEGER NOT NULL REFERENCES clubs ON DELETE CASCADE,
    PRIMARY KEY (person_id, club_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX diaries_by_username ON diaries (username);

-- The rating that a diary last wrote and the one that it replaced: in `ratings` where `club_id` is
-- 0, and otherwise in `club_ratings`.
CREATE TABLE diary_ratings (
    person_id INTEGER NOT NULL,
    film_id INTEGER NOT NULL,
    club_id INTEGER NOT NULL,
    account_id INTEGER NOT NULL,
    stars REAL NOT NULL,
    rated_at INTEGER NOT NULL,
    old_stars REAL,  -- null if the film was unrated
    old_rated_at INTEGER,
    old_place INTEGER,
    PRIMARY KEY (person_id, film_id, club_id, account_id),
    FOREIGN KEY (person_id, film_id) REFERENCES ratings ON UPDATE CASCADE ON DELETE CASCADE
) STRICT, WITHOUT ROWID;

-- The marks that a diary added or removed.
CREATE TABLE diary_marks (
    person_id INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
    film_id INTEGER NOT NULL REFERENCES films ON DELETE CASCADE,
    kind TEXT NOT NULL,
    account_id INTEGER NOT NULL,
    is_added INTEGER NOT NULL,
    place INTEGER NOT NULL,
    marked_at INTEGER,
    ordinal INTEGER NOT NULL,
    PRIMARY KEY (person_id, film_id, kind, account_id, is_added)
) STRICT, WITHOUT ROWID;
CREATE INDEX diary_marks_by_film ON diary_marks (film_id);

-- Format 6 did not keep what a diary replaced. A rating that has exactly the stars and the time of
-- an entry replaced nothing, or at least nothing newer.
INSERT INTO diary_ratings (person_id, film_id, club_id, account_id, stars, rated_at)
SELECT DISTINCT person_id, film_id, 0, 0, stars, rated_at
FROM diary_entries JOIN ratings USING (person_id, film_id)
WHERE place = 0 AND stars = score AND rated_at = min(watched_at, logged_at)
    AND (person_id, film_id) NOT IN (SELECT person_id, film_id FROM notes);

CREATE TRIGGER posted_entry_edited
AFTER UPDATE OF stars, is_rewatch, review, has_spoilers ON posted_entries
WHEN (new.stars, new.is_rewatch, new.review, new.has_spoilers)
    IS NOT (old.stars, old.is_rewatch, old.review, old.has_spoilers) BEGIN
    INSERT INTO redraws (task, subject_id) VALUES ('diary', new.post_id);
END;

CREATE TRIGGER posted_entry_deleted AFTER DELETE ON posted_entries BEGIN
    INSERT INTO redraws (task, subject_id) VALUES ('diary', old.post_id);
END;

-- Moved nights. The announcement of a move names the old start. A night that leaves its series by
-- a move stays linked to the series' next planned night, so that cancelling the series reaches it.
ALTER TABLE nights ADD COLUMN previous_starts_at INTEGER;
ALTER TABLE nights ADD COLUMN series_head_id INTEGER;

-- A film's other nights. With only two of these columns, the planner prefers `nights_by_club` and
-- scans the club's nights for each night, which makes the statistics quadratic.
DROP INDEX nights_by_film;
CREATE INDEX nights_by_film ON nights (film_id, club_id, state, starts_at);

-- A club's cache holds the films added in it, also by non-members, whose stamps do not reach it.
CREATE TRIGGER club_film_added AFTER INSERT ON added_films BEGIN
    UPDATE clubs SET revision = revision + 1 WHERE id = new.place;
END;

CREATE TRIGGER club_film_changed AFTER UPDATE ON added_films BEGIN
    UPDATE clubs SET revision = revision + 1 WHERE id IN (old.place, new.place);
END;

CREATE TRIGGER club_film_removed AFTER DELETE ON added_films BEGIN
    UPDATE clubs SET revision = revision + 1 WHERE id = old.place;
END;

-- Plans that were stored before format 6 have the key `place_id` for `venue_id`. Quotes inside a
-- JSON string are escaped, so the search text can match only a key.
UPDATE nights SET plan = replace(plan, '"place_id":', '"venue_id":')
WHERE instr(plan, '"place_id":');
UPDATE club_settings SET settings = replace(settings, '"place_id":', '"venue_id":');
UPDATE drafts SET action = replace(action, '"place_id":', '"venue_id":')
WHERE action LIKE 'plan[%';

-- The titles that an import lists as seen and whose question was not answered. No film that they
-- may refer to is recommended. A row outlives its import, so `import_id` is no foreign key.
CREATE TABLE unanswered_titles (
    person_id INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
    title TEXT NOT NULL,
    year INTEGER NOT NULL,  -- 0 if unknown
    import_id INTEGER NOT NULL,
    PRIMARY KEY (person_id, title, year, import_id)
) STRICT, WITHOUT ROWID;

-- The entries of an earlier catalogue that the installed one lacks.
CREATE INDEX dropped_films ON films (id) WHERE id > 0 AND title_key NOT NULL;
