"""Services for film search, added films and catalogue updates."""
