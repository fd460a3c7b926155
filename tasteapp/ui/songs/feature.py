"""Installs the views and actions of the songs package in the main window."""

from tasteapp.ui.songs.view import SongsView
from tasteapp.ui.window.main_window import MainWindow
from tasteapp.ui.window.services import Services


def install_feature(main_window: MainWindow, services: Services) -> None:
    def focus_search() -> None:
        services.navigator.navigate_to_view("Songs")
        view = main_window.get_view("Songs")
        assert isinstance(view, SongsView)
        view.search.setFocus()
        view.search.selectAll()

    def show_details(song_ids: list[int]) -> None:
        if (row := services.library.snapshot.catalogue.find_row(song_ids[0])) is not None:
            from tasteapp.ui.songs.details_dialog import SongDetailsDialog

            SongDetailsDialog(services.library, services.tasks, row, main_window).open()

    main_window.add_song_action("Details…", show_details, "explore")
    main_window.add_view(
        "Songs",
        "songs",
        lambda: SongsView(
            services.library,
            services.settings,
            services.table_dependencies,
            services.lifecycle,
            main_window.welcome_buttons,
        ),
    )
    main_window.add_action("View", "Find", focus_search, "Ctrl+F")
