-- The same rules as before, with fewer look-ups for each rating: only a film that the catalogue
-- lacks can be hidden or confined, and few films are under any seal.
DROP VIEW visible_ratings;
CREATE VIEW visible_ratings AS
SELECT m.club_id, m.person_id, r.film_id,
    iif(m.sharing = 'all', r.stars, c.stars) AS stars,
    iif(m.sharing = 'all', r.rated_at, c.rated_at) AS rated_at
FROM memberships AS m
CROSS JOIN ratings AS r ON r.person_id = m.person_id
LEFT JOIN club_ratings AS c ON (m.sharing != 'all' OR r.film_id < 0)
    AND c.person_id = r.person_id AND c.film_id = r.film_id AND c.club_id = m.club_id
WHERE (m.sharing = 'all' OR c.stars IS NOT NULL)
    AND (r.film_id > 0 OR c.stars IS NOT NULL OR NOT EXISTS (
        SELECT 1 FROM confined_ratings AS x
        WHERE x.person_id = r.person_id AND x.film_id = r.film_id AND x.club_id != m.club_id
    ))
    AND (r.film_id > 0 OR NOT EXISTS (
        SELECT 1 FROM hidden_films AS h WHERE h.film_id = r.film_id AND h.club_id = m.club_id
    ))
    AND (r.film_id NOT IN (SELECT film_id FROM seals) OR NOT EXISTS (
        SELECT 1 FROM seals AS s
        WHERE s.film_id = r.film_id AND iif(
            m.sharing = 'all',
            s.club_id IN (m.club_id, r.place) AND r.rated_at >= s.since,
            s.club_id = m.club_id AND c.rated_at >= s.since
        )
    ));

-- Whose ratings a seal may hide. The others who rated the film need not be learned again.
CREATE VIEW sealed_raters AS
SELECT s.film_id, s.club_id, m.person_id
FROM seals AS s
CROSS JOIN memberships AS m ON m.club_id = s.club_id
CROSS JOIN ratings AS r ON r.person_id = m.person_id AND r.film_id = s.film_id
LEFT JOIN club_ratings AS c
    ON c.person_id = m.person_id AND c.film_id = s.film_id AND c.club_id = s.club_id
WHERE r.rated_at >= s.since OR c.rated_at >= s.since;

DROP TRIGGER film_sealed;
CREATE TRIGGER film_sealed AFTER INSERT ON seals BEGIN
    UPDATE people SET stamp = random() WHERE id IN (
        SELECT person_id FROM sealed_raters WHERE film_id = new.film_id AND club_id = new.club_id
    );
END;

DROP TRIGGER film_unsealed;
CREATE TRIGGER film_unsealed BEFORE DELETE ON seals BEGIN
    UPDATE people SET stamp = random() WHERE id IN (
        SELECT person_id FROM sealed_raters WHERE film_id = old.film_id AND club_id = old.club_id
    );
END;

CREATE TRIGGER seal_moved AFTER UPDATE ON seals BEGIN
    UPDATE people SET stamp = random() WHERE id IN (
        SELECT person_id FROM sealed_raters WHERE film_id = new.film_id AND club_id = new.club_id
    );
END;
