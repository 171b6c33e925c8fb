"""Operations: backups, health checks, the data directory lock and persistent state."""
