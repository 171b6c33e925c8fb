"""The base class of all services."""

from core.runtime.container import Resources


class Service:
    """A group of related use cases. Services are stateless, so create one wherever it is needed."""

    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        self._db = resources.db
        self._clock = resources.clock
        self._contexts = resources.contexts
