"""Installs background audio analysis and the sound profile section in the main window."""

from tasteapp.ui.explanation.sound_profile import SoundProfile
from tasteapp.ui.library.background_analysis import BackgroundAnalysis
from tasteapp.ui.window.main_window import MainWindow
from tasteapp.ui.window.services import Services


def install_feature(main_window: MainWindow, services: Services) -> None:
    main_window.add_sidebar_section(
        BackgroundAnalysis(services.library, services.tasks, services.settings, services.messages, services.lifecycle)
    )
    main_window.add_explanation_section(lambda: SoundProfile(services.library))
