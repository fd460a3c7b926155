"""Navigation between views, and the subject that has the focus."""

from PySide6.QtCore import QObject, Signal

from tasteapp.domain.opinions import Subject


class Navigator(QObject):
    navigated = Signal(str, object)  # the view's name and the target
    focus_changed = Signal(object)  # a `Subject` or None

    def __init__(self) -> None:
        super().__init__()
        self.focused_subject: Subject | None = None

    def navigate_to_view(self, view: str, target: object = None) -> None:
        """Open `view`, and pass `target` to its `show_target` unless `target` is None."""
        self.navigated.emit(view, target)

    def set_focused_subject(self, subject: Subject | None) -> None:
        if subject != self.focused_subject:
            self.focused_subject = subject
            self.focus_changed.emit(subject)
