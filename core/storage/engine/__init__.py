"""SQLite connections, transactions, migrations, backup files and the journal."""
