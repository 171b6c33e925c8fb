"""Background tasks: scheduled jobs and housekeeping."""
