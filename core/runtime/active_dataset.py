"""The dataset (catalogue and community model) that the process currently answers from."""

import asyncio
from dataclasses import replace
from pathlib import Path
from typing import Self

from core.catalogue.catalogue import Catalogue
from core.catalogue.title_overrides import RetitledCatalogue
from core.datasets.store import Dataset, get_installed_key, load_installed_dataset


class ActiveDataset:
    """Holds the current dataset, which is replaced when a new catalogue is installed.

    Read `current` once per request, so that the whole request uses the same dataset.
    """

    def __init__(self, catalogue_dir: Path) -> None:
        """Load the dataset, which blocks and may fit the starter. On the event loop, use `open`."""
        self.catalogue_dir = catalogue_dir
        # The key is read before the load, so that an install during the load is detected. It is
        # stored even if the file is corrupt, so that loading the same file is not retried.
        self._dataset_key = get_installed_key(catalogue_dir)
        self.current: Dataset = load_installed_dataset(catalogue_dir)
        self.override_catalogues: list[Catalogue] = []
        """Extra catalogues to search, which index the retitled films by their new titles."""

    @classmethod
    async def open(cls, catalogue_dir: Path) -> Self:
        return await asyncio.to_thread(cls, catalogue_dir)

    @property
    def is_outdated(self) -> bool:
        """True if the installed dataset file has changed since `current` was loaded."""
        return get_installed_key(self.catalogue_dir) != self._dataset_key

    def preload_caches(self, catalogue: RetitledCatalogue) -> None:
        """Compute the cached properties that would block the first search and ranking."""
        community = self.current.community
        _ = catalogue.popular_titles, catalogue.topics, catalogue.tv_series_mask
        _ = catalogue.label_popularity
        _ = (
            community.pool_parameters,
            community.pool_popularity_quantiles,
            community.pool_category_weights,
        )

    def switch_dataset(self, source: Self, catalogue: RetitledCatalogue) -> None:
        """Make the dataset of `source` current, with `catalogue` as its catalogue."""
        self._dataset_key = source._dataset_key
        self.current = replace(source.current, catalogue=catalogue)
        self.override_catalogues = (
            [Catalogue.from_films(catalogue.retitled_films.values())]
            if catalogue.retitled_films
            else []
        )
