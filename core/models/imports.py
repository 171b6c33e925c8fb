"""The record of an applied import that can still be undone."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class AppliedImport:
    id: int
    file_name: str
    applied_at: int
