"""The counts and problems that a scan returns."""

from dataclasses import dataclass, field

from tasteapp.domain.files import ScanProblem
from tasteapp.runtime.formatting import format_count


@dataclass
class ScanReport:
    file_count: int = 0
    added_count: int = 0
    updated_count: int = 0
    moved_count: int = 0
    missing_count: int = 0
    restored_count: int = 0
    displaced_ratings: int = 0
    problems: list[ScanProblem] = field(default_factory=list)
    offline_directories: list[str] = field(default_factory=list)

    @property
    def has_changes(self) -> bool:
        return any((self.added_count, self.updated_count, self.moved_count, self.missing_count, self.restored_count))

    def format_changes(self) -> str:
        counts = {
            "added": self.added_count,
            "updated": self.updated_count,
            "moved or replaced": self.moved_count,
            "back online": self.restored_count,
            "gone offline": self.missing_count,
            "with a different rating in the tags": self.displaced_ratings,
        }
        return ", ".join(f"{count:,} {label}" for label, count in counts.items() if count) or "nothing has changed"

    def format_summary(self) -> str:
        problems = f"; {format_count(len(self.problems), 'problem')}" if self.problems else ""
        return f"Found {format_count(self.file_count, 'music file')}: {self.format_changes()}{problems}."
