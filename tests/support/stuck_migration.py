"""A `BotProcess` patch that adds a migration which deletes all ratings and then never ends."""

from core.storage.engine import schema

SCRIPT = """
    DELETE FROM ratings;
    CREATE TABLE filler AS
    WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers)
    SELECT randomblob(4000) FROM numbers WHERE n < 2000;
"""


def apply_patch():
    scripts = schema.load_migrations()
    schema.load_migrations = lambda: {**scripts, max(scripts) + 1: SCRIPT}
