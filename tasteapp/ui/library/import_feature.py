"""Installs the import, export, hide, merge and forget actions in the main window."""

from tasteapp.ui.library.import_export_actions import ImportExportActions
from tasteapp.ui.library.song_edit_actions import SongEditActions
from tasteapp.ui.window.main_window import MainWindow
from tasteapp.ui.window.services import Services


def install_feature(main_window: MainWindow, services: Services) -> None:
    transfer_actions = ImportExportActions(main_window, services.library, services.tasks, services.messages)
    edit_actions = SongEditActions(
        main_window, services.library, services.tasks, services.navigator, services.messages, services.undo_stack
    )
    main_window.add_action("File", "Import library or history…", transfer_actions.choose_import_files, "Ctrl+I")
    main_window.add_action("File", "Earlier imports…", transfer_actions.show_import_history)
    main_window.add_action("File", "Export everything…", transfer_actions.choose_export_file)
    main_window.add_action("File", "Export star playlists…", transfer_actions.choose_star_playlist_directory)
    main_window.add_welcome_button("Import your history…", transfer_actions.choose_import_files)
    main_window.add_drop_handler(transfer_actions.import_dropped_files)
    main_window.add_song_action("Hide or unhide", edit_actions.toggle_hidden, "manage")
    main_window.add_song_action("Merge into one song…", edit_actions.request_merge, "manage", min_songs=2)
    main_window.add_song_action("Forget…", edit_actions.confirm_forget, "manage")
