"""A `QStackedWidget` that keeps the keyboard focus on its current page."""

from PySide6.QtWidgets import QStackedWidget, QWidget


class PageStack(QStackedWidget):
    """Call `setFocus` on the stack, never on a page.

    Qt defers `setFocus` on a hidden page until it is shown, which can take focus from a field during typing.
    """

    def __init__(self, *pages: QWidget) -> None:
        super().__init__()
        for page in pages:
            self.addWidget(page)
        self.setFocusProxy(pages[0])

    def show_page(self, page: QWidget) -> None:
        if page is self.currentWidget():
            return
        focus_widget = self.window().focusWidget()
        had_focus = focus_widget is not None and self.isAncestorOf(focus_widget)
        self.setCurrentWidget(page)
        self.setFocusProxy(page)
        if had_focus:
            page.setFocus()
