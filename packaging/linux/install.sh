#!/bin/sh
# Adds this folder's Tasteapp to your menu, to "Open with" for music files, and to ~/.local/bin. Undo with --remove.
set -eu
here=$(dirname "$(readlink -f "$0")")
share=${XDG_DATA_HOME:-$HOME/.local/share}
entry=$share/applications/tasteapp.desktop
icon=$share/icons/hicolor/scalable/apps/tasteapp.svg
link=$HOME/.local/bin/tasteapp

if [ "${1:-}" = --remove ]; then
    rm -f "$entry" "$icon" "$link"
    echo "Tasteapp is out of the menu. Your library has not been touched."
else
    mkdir -p "$(dirname "$entry")" "$(dirname "$icon")" "$(dirname "$link")"
    ln -sf "$here/tasteapp" "$link"
    cp "$here/tasteapp.svg" "$icon"
    # A full path, because ~/.local/bin is not on every desktop's PATH.
    { grep -v '^Exec=' "$here/tasteapp.desktop"; printf 'Exec="%s" open %%F\n' "$link"; } > "$entry"
    echo "Tasteapp is in the menu. Keep this folder where it is."
fi
if command -v update-desktop-database > /dev/null; then update-desktop-database "$share/applications"; fi
