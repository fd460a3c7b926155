"""The settings dialog. Features register its pages, and each change applies immediately."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QDialog, QDialogButtonBox, QFormLayout, QTabWidget, QVBoxLayout, QWidget

from tasteapp.ui.clients.settings_store import SettingsStore
from tasteapp.ui.widgets.theme import THEME, apply_theme
from tasteapp.ui.window.main_window import MainWindow

_THEMES = {"Follow the system": "system", "Light": "light", "Dark": "dark"}


class SettingsDialog(QDialog):
    def __init__(self, main_window: MainWindow) -> None:
        super().__init__(main_window)
        self.setWindowTitle("Settings")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.pages = QTabWidget(documentMode=True)
        for title, factory in main_window.settings_pages.items():
            self.pages.addTab(factory(), title)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        buttons.rejected.connect(self.reject)
        column = QVBoxLayout(self)
        column.addWidget(self.pages)
        column.addWidget(buttons)
        self.resize(680, 480)


class AppearancePage(QWidget):
    def __init__(self, settings: SettingsStore) -> None:
        super().__init__()
        self._settings = settings
        self.theme = QComboBox()
        for name, choice in _THEMES.items():
            self.theme.addItem(name, choice)
        self.theme.setCurrentIndex(max(self.theme.findData(settings.get_value(THEME)), 0))
        self.theme.currentIndexChanged.connect(self._on_theme_selected)
        QFormLayout(self).addRow("&Theme", self.theme)

    def _on_theme_selected(self) -> None:
        apply_theme(self.theme.currentData())
        self._settings.set_value(THEME, self.theme.currentData())
