"""Per-process objects: the container, caches, worker process and job queue."""
