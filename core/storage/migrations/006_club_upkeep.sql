-- Who has been asked to share their history with a club. Being asked makes nobody a member.
-- The columns are in the key's order, or SQLite 3.40's quick_check calls the table damaged.
CREATE TABLE sharing_questions (
    person_id INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
    club_id INTEGER NOT NULL REFERENCES clubs ON DELETE CASCADE,
    PRIMARY KEY (person_id, club_id)
) STRICT, WITHOUT ROWID;
INSERT INTO sharing_questions (club_id, person_id)
SELECT club_id, person_id FROM memberships WHERE sharing = 'here';

-- A film that was too new to tell is revealed without predictions.
CREATE TEMP TABLE old_reveals AS SELECT night_id, person_id, predicted FROM reveals;
DROP TABLE reveals;
CREATE TABLE reveals (
    night_id INTEGER NOT NULL REFERENCES nights ON DELETE CASCADE,
    person_id INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
    predicted REAL,
    stars REAL,  -- as revealed. They stand for the night once its film has had another.
    PRIMARY KEY (night_id, person_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX reveals_by_person ON reveals (person_id);
INSERT INTO reveals (night_id, person_id, predicted, stars)
SELECT night_id, person_id, predicted, stars FROM old_reveals JOIN nights ON id = night_id
LEFT JOIN club_ratings USING (person_id, film_id, club_id);
DROP TABLE old_reveals;

CREATE VIEW repeated_nights AS
SELECT id FROM nights AS n WHERE EXISTS (
    SELECT 1 FROM nights AS later
    WHERE (later.film_id, later.club_id, later.state) = (n.film_id, n.club_id, 'over')
        AND later.starts_at > n.starts_at
);

CREATE TRIGGER revealed_stars_withdrawn AFTER DELETE ON club_ratings BEGIN
    UPDATE reveals SET stars = NULL WHERE person_id = old.person_id AND night_id IN (
        SELECT id FROM nights WHERE film_id = old.film_id AND club_id = old.club_id
    );
END;

-- A film can leave an open ballot. Its slot is never given to another, as old buttons name it.
ALTER TABLE polls ADD COLUMN next_slot INTEGER NOT NULL DEFAULT 0;
UPDATE polls SET next_slot = (
    SELECT coalesce(max(slot) + 1, 0) FROM ballot_entries WHERE poll_id = polls.id
) WHERE state IN ('draft', 'open');

-- A film that is withdrawn or chosen elsewhere is struck, not deleted, so that its votes can return.
ALTER TABLE ballot_entries ADD COLUMN from_backlog INTEGER NOT NULL DEFAULT 0;
ALTER TABLE ballot_entries ADD COLUMN struck TEXT CHECK (struck IN ('withdrawn', 'chosen'));

CREATE TRIGGER entry_removed AFTER DELETE ON ballot_entries BEGIN
    INSERT INTO redraws (task, subject_id)
    SELECT 'poll_card', id FROM polls WHERE id = old.poll_id AND state = 'open';
END;

-- What is undecided is posted in the club's channel, if it has one.
CREATE TEMP VIEW club_channels AS
SELECT club_id, json_extract(settings, '$.channel_id') AS channel_id FROM club_settings;
UPDATE nights SET channel_id = c.channel_id FROM club_channels AS c
WHERE c.club_id = nights.club_id AND c.channel_id != nights.channel_id
    AND state NOT IN ('over', 'skipped', 'cancelled');
UPDATE polls SET channel_id = c.channel_id FROM club_channels AS c
WHERE c.club_id = polls.club_id AND c.channel_id != polls.channel_id
    AND state IN ('draft', 'open');
DROP VIEW club_channels;

-- Who is still to be told that their poll or night cannot be posted in its channel.
CREATE TABLE channel_warnings (
    person_id INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
    club_id INTEGER NOT NULL REFERENCES clubs ON DELETE CASCADE,
    channel_id INTEGER NOT NULL,
    PRIMARY KEY (person_id, club_id, channel_id)
) STRICT, WITHOUT ROWID;

-- What a command saved for a typed title, so that "Wrong film?" can take it back. JSON.
ALTER TABLE drafts ADD COLUMN change TEXT;

-- Whatever names a film follows a renaming, a merge or a removal, however long ago it was posted.
CREATE VIEW film_redraws (film_id, club_id) AS SELECT NULL, NULL;
CREATE TRIGGER redraw_film INSTEAD OF INSERT ON film_redraws BEGIN
    INSERT INTO redraws (task, subject_id)
    SELECT column1, poll_id FROM ballot_entries, (VALUES ('poll_card'), ('poll_result'))
    WHERE film_id = new.film_id AND club_id = ifnull(new.club_id, club_id);
    INSERT INTO redraws (task, subject_id)
    SELECT column1, id FROM nights, (
        VALUES ('night_card'), ('night_news'), ('film_news'), ('turn'), ('reminder'),
            ('rating_card'), ('verdict')
    )
    WHERE film_id = new.film_id AND club_id = ifnull(new.club_id, club_id);
    INSERT INTO redraws (task, subject_id) SELECT 'night_event', id FROM nights
    WHERE film_id = new.film_id AND club_id = ifnull(new.club_id, club_id)
        AND state IN ('planned', 'open', 'showing');
END;

CREATE TRIGGER film_retitled AFTER UPDATE OF title, year ON films
WHEN new.title != old.title OR new.year IS NOT old.year BEGIN
    INSERT INTO film_redraws (film_id, club_id) VALUES (new.id, NULL);
END;

CREATE TRIGGER entry_film_changed AFTER UPDATE OF film_id ON ballot_entries BEGIN
    INSERT INTO film_redraws (film_id, club_id) VALUES (new.film_id, new.club_id);
END;

CREATE TRIGGER night_film_replaced AFTER UPDATE OF film_id ON nights
WHEN new.film_id IS NOT old.film_id BEGIN
    INSERT INTO redraws (task, subject_id)
    VALUES ('night_card', new.id), ('night_news', new.id), ('turn', new.id), ('reminder', new.id),
        ('film_news', new.id), ('rating_card', new.id), ('verdict', new.id);
END;

CREATE TRIGGER shown_film_removed AFTER INSERT ON hidden_films BEGIN
    INSERT INTO film_redraws (film_id, club_id) VALUES (new.film_id, new.club_id);
END;

CREATE TRIGGER shown_film_restored AFTER DELETE ON hidden_films BEGIN
    INSERT INTO film_redraws (film_id, club_id) VALUES (old.film_id, old.club_id);
END;

-- A verdict follows the ratings that it revealed. Null stands for any film, or any club.
CREATE VIEW verdict_redraws (person_id, film_id, club_id) AS SELECT NULL, NULL, NULL;
CREATE TRIGGER redraw_verdict INSTEAD OF INSERT ON verdict_redraws BEGIN
    INSERT INTO redraws (task, subject_id)
    SELECT 'verdict', night_id FROM reveals CROSS JOIN nights ON nights.id = night_id
    WHERE person_id = new.person_id
        AND film_id = ifnull(new.film_id, film_id) AND club_id = ifnull(new.club_id, club_id);
END;

CREATE TRIGGER revealed_rating_changed AFTER UPDATE OF stars ON ratings BEGIN
    INSERT INTO verdict_redraws (person_id, film_id) VALUES (new.person_id, new.film_id);
END;

CREATE TRIGGER revealed_rating_removed AFTER DELETE ON ratings BEGIN
    INSERT INTO verdict_redraws (person_id, film_id) VALUES (old.person_id, old.film_id);
END;

CREATE TRIGGER revealed_rating_given AFTER INSERT ON club_ratings BEGIN
    INSERT INTO verdict_redraws (person_id, film_id) VALUES (new.person_id, new.film_id);
END;

CREATE TRIGGER revealed_note_removed AFTER DELETE ON notes BEGIN
    INSERT INTO verdict_redraws (person_id, film_id) VALUES (old.person_id, old.film_id);
END;

CREATE TRIGGER revealed_member_changed AFTER UPDATE ON memberships
WHEN new.name != old.name OR (new.sharing = 'all') != (old.sharing = 'all') BEGIN
    INSERT INTO verdict_redraws (person_id, club_id) VALUES (new.person_id, new.club_id);
END;

CREATE TRIGGER revealed_member_left AFTER DELETE ON memberships BEGIN
    INSERT INTO verdict_redraws (person_id, club_id) VALUES (old.person_id, old.club_id);
END;

CREATE TRIGGER reveal_removed AFTER DELETE ON reveals BEGIN
    INSERT INTO redraws (task, subject_id) VALUES ('verdict', old.night_id);
END;

-- A rating that is taken back before the reveal is waited for again.
CREATE TRIGGER night_unrated AFTER DELETE ON club_ratings BEGIN
    INSERT INTO redraws (task, subject_id) SELECT 'rating_card', id FROM nights
    WHERE film_id = old.film_id AND club_id = old.club_id AND state = 'rating';
END;

-- In a file of several people's ratings, the position of the importer's name among theirs.
ALTER TABLE imports ADD COLUMN chosen_name INTEGER;

-- The note that the import itself wrote, as against one that was there and stayed.
ALTER TABLE imported_ratings ADD COLUMN note TEXT;

-- What an import would have written but for another import, whose undo then lets it in.
CREATE TABLE passed_over_entries (
    film_id INTEGER NOT NULL REFERENCES films ON DELETE CASCADE,
    import_id INTEGER NOT NULL REFERENCES imports ON DELETE CASCADE,
    kind TEXT NOT NULL,
    stars REAL,
    at INTEGER,
    note TEXT NOT NULL,
    PRIMARY KEY (film_id, import_id, kind)
) STRICT, WITHOUT ROWID;
CREATE INDEX passed_over_entries_by_import ON passed_over_entries (import_id);

-- An import moved what an earlier one had filed under the wrong film.
CREATE TABLE corrected_matches (
    import_id INTEGER NOT NULL REFERENCES imports ON DELETE CASCADE,
    old_id INTEGER NOT NULL REFERENCES films,
    new_id INTEGER NOT NULL REFERENCES films ON DELETE CASCADE,
    PRIMARY KEY (import_id, old_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX corrected_matches_by_old_film ON corrected_matches (old_id);
CREATE INDEX corrected_matches_by_new_film ON corrected_matches (new_id);

-- Of a person's rows with the same time, the one with the higher ordinal came later.
ALTER TABLE ratings ADD COLUMN ordinal INTEGER NOT NULL DEFAULT 0;
ALTER TABLE marks ADD COLUMN ordinal INTEGER NOT NULL DEFAULT 0;
ALTER TABLE displaced_marks ADD COLUMN ordinal INTEGER NOT NULL DEFAULT 0;

-- If this replaced ratings that the club could see, the time of the first (0 if undated).
ALTER TABLE club_ratings ADD COLUMN first_rated_at INTEGER;

-- A followed Letterboxd diary. `Diary` in core/models/diaries.py explains the columns.
CREATE TABLE diaries (
    person_id INTEGER PRIMARY KEY REFERENCES people ON DELETE CASCADE,
    username TEXT NOT NULL,
    news_after INTEGER NOT NULL,
    active_at INTEGER NOT NULL,
    read_at INTEGER NOT NULL,
    due INTEGER NOT NULL,
    etag TEXT,
    modified TEXT,
    digest TEXT,
    failures INTEGER NOT NULL DEFAULT 0,
    trouble TEXT,
    gap_at INTEGER
) STRICT;
CREATE INDEX diaries_by_due ON diaries (due);

-- Each entry as it was last read. It is applied again only if its score changes.
CREATE TABLE diary_entries (
    person_id INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
    number INTEGER NOT NULL,  -- Letterboxd's
    score REAL,
    film_id INTEGER REFERENCES films ON DELETE SET NULL,
    watched_at INTEGER NOT NULL,  -- noon in UTC of that day
    logged_at INTEGER NOT NULL,
    question TEXT,  -- the whole entry as JSON, while its film is in doubt
    PRIMARY KEY (person_id, number)
) STRICT, WITHOUT ROWID;
CREATE INDEX diary_entries_by_film ON diary_entries (film_id);

-- When a rating was taken back, so that no older diary entry restores it.
CREATE TABLE unratings (
    person_id INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
    film_hash BLOB NOT NULL,
    unrated_at INTEGER NOT NULL,
    PRIMARY KEY (person_id, film_hash)
) STRICT, WITHOUT ROWID;

-- The clubs in which a person said yes to having their new entries posted.
CREATE TABLE diary_audiences (
    person_id INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
    club_id INTEGER NOT NULL,
    PRIMARY KEY (person_id, club_id),
    FOREIGN KEY (club_id, person_id) REFERENCES memberships ON DELETE CASCADE
) STRICT, WITHOUT ROWID;

CREATE TABLE diary_posts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    person_id INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
    club_id INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    FOREIGN KEY (person_id, club_id) REFERENCES diary_audiences ON DELETE CASCADE
) STRICT;
CREATE INDEX diary_posts_by_author ON diary_posts (person_id, club_id);

CREATE TABLE posted_entries (
    post_id INTEGER NOT NULL REFERENCES diary_posts ON DELETE CASCADE,
    number INTEGER NOT NULL,
    film_id INTEGER NOT NULL REFERENCES films ON DELETE CASCADE,
    stars REAL,
    predicted REAL,
    is_rewatch INTEGER NOT NULL,
    review TEXT NOT NULL,
    has_spoilers INTEGER NOT NULL,
    path TEXT NOT NULL,
    PRIMARY KEY (post_id, number)
) STRICT, WITHOUT ROWID;
CREATE INDEX posted_entries_by_film ON posted_entries (film_id);

CREATE TRIGGER diary_post_removed AFTER DELETE ON diary_posts BEGIN
    DELETE FROM jobs WHERE task = 'diary' AND subject_id = old.id;
END;

-- A post that waited for a reveal can go out.
CREATE TRIGGER diary_post_unsealed AFTER DELETE ON seals BEGIN
    INSERT INTO redraws (task, subject_id)
    SELECT 'diary', post_id FROM posted_entries
    JOIN jobs ON task = 'diary' AND subject_id = post_id
    WHERE film_id = old.film_id AND receipt IS NULL;
END;

CREATE TRIGGER redraw_diary_posts INSTEAD OF INSERT ON film_redraws BEGIN
    INSERT INTO redraws (task, subject_id)
    SELECT 'diary', post_id FROM posted_entries WHERE film_id = new.film_id;
END;

CREATE TRIGGER posted_film_changed AFTER UPDATE OF film_id ON posted_entries BEGIN
    INSERT INTO redraws (task, subject_id) VALUES ('diary', new.post_id);
END;

-- A club's spreadsheet. It waits for the manager's yes while it has a reading.
CREATE TABLE sheets (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    club_id INTEGER NOT NULL REFERENCES clubs ON DELETE CASCADE,
    channel_id INTEGER NOT NULL,
    file_name TEXT NOT NULL,
    imported_at INTEGER,
    answers TEXT NOT NULL DEFAULT '{}'  -- JSON
) STRICT;
CREATE INDEX sheets_by_club ON sheets (club_id);

CREATE TABLE sheet_readings (
    sheet_id INTEGER PRIMARY KEY REFERENCES sheets ON DELETE CASCADE,
    reading BLOB NOT NULL
) STRICT;

-- What a sheet said of a night. `SheetVerdict` in core/models/nights.py explains the columns.
CREATE TABLE sheet_nights (
    night_id INTEGER NOT NULL REFERENCES nights ON DELETE CASCADE,
    sheet_id INTEGER NOT NULL REFERENCES sheets ON DELETE CASCADE,
    written_as TEXT NOT NULL,
    picker INTEGER,  -- the position of a column
    average REAL,
    count INTEGER NOT NULL,
    is_dated INTEGER NOT NULL,
    PRIMARY KEY (night_id, sheet_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX sheet_nights_by_sheet ON sheet_nights (sheet_id);

-- Of several sheets, the latest counts.
CREATE VIEW sheet_verdicts AS
SELECT * FROM sheet_nights AS n WHERE NOT EXISTS (
    SELECT 1 FROM sheet_nights WHERE night_id = n.night_id AND sheet_id > n.sheet_id
);

CREATE TABLE sheet_columns (
    sheet_id INTEGER NOT NULL REFERENCES sheets ON DELETE CASCADE,
    position INTEGER NOT NULL,
    name TEXT NOT NULL,
    person_id INTEGER REFERENCES people ON DELETE CASCADE,
    reply TEXT CHECK (reply IN ('accepted', 'declined')),
    PRIMARY KEY (sheet_id, position)
) STRICT, WITHOUT ROWID;
CREATE INDEX sheet_columns_by_person ON sheet_columns (person_id);

-- These are nobody's ratings until their column is accepted.
CREATE TABLE sheet_ratings (
    sheet_id INTEGER NOT NULL,
    position INTEGER NOT NULL,
    night_id INTEGER NOT NULL REFERENCES nights ON DELETE CASCADE,
    stars REAL NOT NULL,
    PRIMARY KEY (sheet_id, position, night_id),
    FOREIGN KEY (sheet_id, position) REFERENCES sheet_columns ON DELETE CASCADE
) STRICT, WITHOUT ROWID;
CREATE INDEX sheet_ratings_by_night ON sheet_ratings (night_id);

-- Accepting a column is an import, which put its owner into these nights' verdicts.
CREATE TABLE accepted_ratings (
    import_id INTEGER NOT NULL REFERENCES imports ON DELETE CASCADE,
    night_id INTEGER NOT NULL REFERENCES nights ON DELETE CASCADE,
    sheet_id INTEGER NOT NULL REFERENCES sheets ON DELETE CASCADE,
    PRIMARY KEY (import_id, night_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX accepted_ratings_by_night ON accepted_ratings (night_id);

CREATE TRIGGER sheet_column_changed AFTER UPDATE ON sheet_columns BEGIN
    INSERT INTO redraws (task, subject_id) VALUES ('sheet_card', new.sheet_id);
END;

CREATE TRIGGER sheet_column_removed AFTER DELETE ON sheet_columns BEGIN
    INSERT INTO redraws (task, subject_id) VALUES ('sheet_card', old.sheet_id);
END;

ALTER TABLE nominations ADD COLUMN pitch TEXT;

-- On how many watchlists a film was, if that put it on the ballot.
ALTER TABLE ballot_entries ADD COLUMN wanted INTEGER NOT NULL DEFAULT 0;

-- Whether a post mentions the club's role. A card that is only posted again does not.
ALTER TABLE jobs ADD COLUMN notifies INTEGER NOT NULL DEFAULT 0;

CREATE TRIGGER theme_author_erased BEFORE DELETE ON people BEGIN
    UPDATE polls SET rules = json_remove(rules, '$.theme.name')
    WHERE json_extract(rules, '$.theme.author_id') = old.id;
    UPDATE nights SET plan = json_remove(plan, '$.theme.name')
    WHERE json_extract(plan, '$.theme.author_id') = old.id;
    UPDATE polls SET rules = json_remove(rules, '$.theme.author_id')
    WHERE json_extract(rules, '$.theme.author_id') = old.id;
    UPDATE nights SET plan = json_remove(plan, '$.theme.author_id')
    WHERE json_extract(plan, '$.theme.author_id') = old.id;
END;

-- A night stays a draft while its date is being found.
CREATE TABLE date_polls (
    night_id INTEGER PRIMARY KEY REFERENCES nights ON DELETE CASCADE,
    times TEXT NOT NULL,  -- JSON
    closes_at INTEGER  -- null until it is posted
) STRICT;

CREATE TABLE date_ticks (
    night_id INTEGER NOT NULL REFERENCES date_polls ON DELETE CASCADE,
    person_id INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
    starts_at INTEGER NOT NULL,
    PRIMARY KEY (night_id, person_id, starts_at)
) STRICT, WITHOUT ROWID;
CREATE INDEX date_ticks_by_person ON date_ticks (person_id);

CREATE TRIGGER date_ticked AFTER INSERT ON date_ticks BEGIN
    INSERT INTO redraws (task, subject_id) VALUES ('date_card', new.night_id);
END;

CREATE TRIGGER date_unticked AFTER DELETE ON date_ticks BEGIN
    INSERT INTO redraws (task, subject_id) VALUES ('date_card', old.night_id);
END;

CREATE TRIGGER date_poll_ended AFTER DELETE ON date_polls BEGIN
    INSERT INTO redraws (task, subject_id) VALUES ('date_card', old.night_id);
END;

CREATE TRIGGER undated_night_changed AFTER UPDATE OF plan, film_id ON nights BEGIN
    INSERT INTO redraws (task, subject_id) VALUES ('date_card', new.id);
END;

CREATE TRIGGER redraw_date_cards INSTEAD OF INSERT ON film_redraws BEGIN
    INSERT INTO redraws (task, subject_id)
    SELECT 'date_card', id FROM nights WHERE film_id = new.film_id;
END;

-- When an imported file says that a film was watched, which is not always when it was rated.
CREATE TABLE viewings (
    person_id INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
    film_id INTEGER NOT NULL REFERENCES films ON DELETE CASCADE,
    watched_at INTEGER NOT NULL,
    import_id INTEGER REFERENCES imports ON DELETE SET NULL,
    in_diary INTEGER NOT NULL,  -- else the day may only be that of ticking the film as seen
    PRIMARY KEY (person_id, film_id, watched_at)
) STRICT, WITHOUT ROWID;
CREATE INDEX viewings_by_film ON viewings (film_id);
CREATE INDEX viewings_by_import ON viewings (import_id);

-- What the bot says to a club unasked, and only once: its welcome, and the offer of a year's review.
CREATE TABLE announcements (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    club_id INTEGER NOT NULL REFERENCES clubs ON DELETE CASCADE,
    task TEXT NOT NULL,
    occasion INTEGER NOT NULL,  -- the time of joining, or the year
    UNIQUE (club_id, task, occasion)
) STRICT;

CREATE TRIGGER pitch_changed AFTER UPDATE OF pitch ON nominations BEGIN
    INSERT INTO redraws (task, subject_id)
    SELECT 'poll_card', id FROM polls WHERE club_id = new.club_id AND state = 'open';
END;

CREATE TRIGGER viewed_film_unrated AFTER DELETE ON ratings BEGIN
    DELETE FROM viewings WHERE person_id = old.person_id AND film_id = old.film_id;
    DELETE FROM posted_entries WHERE film_id = old.film_id AND post_id IN (
        SELECT diary_posts.id FROM diary_posts JOIN jobs ON subject_id = diary_posts.id
        WHERE person_id = old.person_id AND task = 'diary' AND attempted_at IS NULL
    );
END;
