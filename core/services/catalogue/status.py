"""The catalogue's status: its size, when facts were fetched, and which updates are pending."""

from typing import NamedTuple

from core.services.service import Service
from core.sources.wikidata.page_store import FetchStatus, PageStore


class CatalogueSummary(NamedTuple):
    film_count: int
    fetch_status: FetchStatus
    pending_updates: list[str]
    is_auto_update_enabled: bool


class CatalogueStatusService(Service):
    def get_fetch_status(self) -> FetchStatus:
        return PageStore(self._resources.settings.catalogue_dir).get_status(self._clock())

    def get_summary(self) -> CatalogueSummary:
        settings, dataset = self._resources.settings, self._resources.active_dataset.current
        fetch_status = self.get_fetch_status()
        pending_updates = ["the full MovieLens catalogue"] if dataset.is_starter else []
        if settings.sparql_urls:
            pending_updates += fetch_status.pending_stages
        return CatalogueSummary(
            len(dataset.catalogue), fetch_status, pending_updates, settings.auto_catalog
        )
