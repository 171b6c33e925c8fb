"""Per-member rate limits (cooldowns) for expensive commands."""

from discord import app_commands

MAX_WORKER_JOBS_PER_MINUTE = 10

worker_job_cooldown = app_commands.checks.cooldown(
    MAX_WORKER_JOBS_PER_MINUTE,
    60,
    # The key includes the client, as all clients in a process share this decorator's counters.
    key=lambda interaction: (interaction.client, interaction.user.id),
)
"""One rate limit shared by all commands that use the worker process, which serves every club."""
