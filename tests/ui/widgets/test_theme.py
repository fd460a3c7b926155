import pytest
from PySide6.QtCore import QSize

from tasteapp.ui.widgets.theme import get_icon


@pytest.mark.parametrize(("width", "height"), [(0, 0), (0, 16), (16, 0), (16, 16)])
def test_an_icon_renders_at_any_size_without_a_qt_warning(qapp, qtlog, width, height):
    pixmap = get_icon("search").pixmap(QSize(width, height))
    assert pixmap.isNull() == (width * height == 0)
    assert [record.message for record in qtlog.records] == []
