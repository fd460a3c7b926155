"""Renders a widget to an image and saves it through a file dialog."""

from PySide6.QtCore import QPoint, QRect, QStandardPaths, Qt
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QFileDialog, QWidget

from tasteapp.ui.clients.status_messages import StatusMessages
from tasteapp.ui.widgets.theme import get_theme_colours

_IMAGE_PIXEL_RATIO = 2


def render_widget(widget: QWidget) -> QImage:
    image = QImage(widget.size() * _IMAGE_PIXEL_RATIO, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(_IMAGE_PIXEL_RATIO)
    image.fill(get_theme_colours().window)
    widget.render(image, QPoint(), QRect(), QWidget.RenderFlag.DrawChildren)
    return image


def open_save_image_dialog(messages: StatusMessages, image: QImage, name: str, parent: QWidget) -> None:
    def save_image(path: str) -> None:
        if image.save(path):
            messages.show_message(f"Saved {path}")
        else:
            messages.show_warning(
                f"Could not save {path}. Choose a folder that you can write to, and a name ending in .png or .jpg."
            )

    pictures_directory = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.PicturesLocation)
    dialog = QFileDialog(parent, "Save as an image", pictures_directory, "Images (*.png *.jpg)")
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix("png")
    dialog.selectFile(f"{name}.png")
    dialog.fileSelected.connect(save_image)
    dialog.open()
