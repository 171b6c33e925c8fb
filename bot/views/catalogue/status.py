"""Status text about the catalogue's size, freshness and update failures."""

from bot.views.text import escape_markdown, format_subtext, join_lines
from core.services.catalogue.status import CatalogueSummary
from core.sources.wikidata.page_store import FetchStatus


def format_catalogue_status(summary: CatalogueSummary, failure: str | None) -> str:
    """Return the status section of /help for managers, as the operator may not read the log."""
    pending_text = None
    if summary.pending_updates:
        prefix = "Still to come"
        if not summary.is_auto_update_enabled:
            prefix = "Missing until whoever runs me runs `matinee catalog update`"
        pending_text = f"{prefix}: {'; '.join(summary.pending_updates)}."
    return join_lines(
        "### Catalogue",
        f"{summary.film_count:,} films. {_format_last_fetch(summary.fetch_status)}.",
        pending_text,
        failure
        and join_lines(
            "**I could not update my catalogue, so some films may be missing.** "
            "I keep trying; please pass this on to whoever runs me:",
            format_subtext(escape_markdown(failure, 400)),
        ),
    )


def format_stale_warning(status: FetchStatus) -> str | None:
    """Return a warning for a list of new releases, or None if the catalogue is not stale."""
    if not status.is_stale:
        return None
    return format_subtext(f"{_format_last_fetch(status)}, so recent releases may be missing.")


def _format_last_fetch(status: FetchStatus) -> str:
    if status.recent_fetched_at is None:
        return "New films have not been fetched yet"
    return f"New films were last fetched <t:{status.recent_fetched_at}:R>"
