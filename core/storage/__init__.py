"""All SQL: the database engine, migrations, queries by subject, and recovery after a restore."""
