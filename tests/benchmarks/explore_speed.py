"""Times the browse, graph and trends views in the real window, from the request to the painted result.

Usage: xvfb-run -a python -m tests.benchmarks.explore_speed DATA_DIRECTORY [SONG_COUNT]
If DATA_DIRECTORY does not exist, a synthetic library of SONG_COUNT songs (default 200,000) is built there.
"""

import sys
import time
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEventLoop, QPointF, Qt, QTimer
from PySide6.QtWidgets import QApplication

from tasteapp.domain.opinions import Subject
from tasteapp.ui.graph.map_painting import MIN_SONG_SCALE
from tasteapp.ui.window.garbage_collection import enable_gui_thread_collection
from tasteapp.ui.window.launch import build_window
from tasteapp.worker.session import LibrarySession
from tests.benchmarks.synthetic import build_library

SAMPLE_COUNT = 40
FRAME_COUNT = 150


class Stopwatch:
    """Also records `max_stall_seconds`, the longest interval in which the event loop was blocked."""

    def __init__(self, window):
        self.window = window
        self.max_stall_seconds = 0.0
        self._last_tick_time = time.perf_counter()
        self._timer = QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer, timeout=self._record_tick)
        self._timer.start()

    def time_action(self, action, is_done=None):
        """Return the seconds from `action()` until `is_done()` (default: the worker is idle) and a repaint."""
        self.wait_until_idle()
        self.max_stall_seconds, start_time = 0.0, time.perf_counter()
        self._last_tick_time = start_time
        action()
        self.wait_until_idle(is_done)
        self.window.repaint()
        self._record_tick()
        return time.perf_counter() - start_time

    def wait_until_idle(self, is_done=None):
        QApplication.processEvents()
        services = self.window.services
        while not (is_done() if is_done else services.library.is_current and services.worker.is_idle):
            QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)

    def _record_tick(self):
        now = time.perf_counter()
        self.max_stall_seconds = max(self.max_stall_seconds, now - self._last_tick_time)
        self._last_tick_time = now


def get_worker_cpu_seconds(session):
    return time.process_time()


def get_total_cpu_seconds(stopwatch):
    """Return the CPU time of window and worker, Why panel included. Unlike wall time, it excludes other load."""
    responses = []
    stopwatch.window.services.tasks.submit_query(get_worker_cpu_seconds).on_success(responses.append)
    stopwatch.wait_until_idle()
    return time.process_time() + responses[0]


def print_timings(name, seconds):
    median, worst = np.percentile(seconds, [50, 100]) * 1000
    print(f"{name:44} median {median:6.1f} ms   worst {worst:6.1f} ms")


def time_first_openings(stopwatch, services):
    stopwatch.time_action(lambda: services.navigator.navigate_to_view("Songs"))
    deadline = time.perf_counter() + 2
    stopwatch.time_action(lambda: None, lambda: time.perf_counter() > deadline)
    print(f"{'Loading the views after start-up':44} longest stall {stopwatch.max_stall_seconds * 1000:.0f} ms")
    for view in ("Albums", "Artists", "Graph", "Trends"):
        seconds = stopwatch.time_action(lambda view=view: services.navigator.navigate_to_view(view))
        stall_ms = stopwatch.max_stall_seconds * 1000
        print(f"{f'First open {view}':44} {seconds * 1000:6.0f} ms, longest stall {stall_ms:.0f} ms")


def time_recentring(stopwatch, services):
    random, catalogue = np.random.default_rng(1), services.library.snapshot.catalogue
    relations_canvas = stopwatch.window.get_view("Graph").relations_canvas

    def time_recentre(subject):
        return stopwatch.time_action(
            lambda: services.navigator.navigate_to_view("Graph", subject),
            lambda: relations_canvas.relations and relations_canvas.relations.centre.subject == subject,
        )

    services.navigator.navigate_to_view("Graph")
    for kind in ("song", "album", "artist", "genre"):
        rows = random.integers(len(catalogue), size=SAMPLE_COUNT)  # samples groups in proportion to their size
        if kind == "song":
            subjects = [Subject("song", song_id) for song_id in catalogue.ids[rows].tolist()]
        else:
            subjects = [catalogue.get_subject(kind, code) for code in catalogue.groups[kind].primary[rows] if code >= 0]
        if subjects:
            start_cpu_seconds = get_total_cpu_seconds(stopwatch)
            print_timings(f"Recentre on: {kind}", [time_recentre(subject) for subject in subjects])
            mean_seconds = (get_total_cpu_seconds(stopwatch) - start_cpu_seconds) / len(subjects)
            print(f"{'  processor time of window and worker':44} mean   {mean_seconds * 1000:6.1f} ms")
        if subjects and kind == "artist":
            print_timings(
                "Open an artist's page",
                [
                    stopwatch.time_action(
                        lambda subject=subject: services.navigator.navigate_to_view("Artists", subject)
                    )
                    for subject in subjects
                ],
            )
            services.navigator.navigate_to_view("Graph")


def time_panning(stopwatch, graph):
    stopwatch.time_action(lambda: graph.set_centre(None))
    canvas = graph.map_canvas
    for scale in (canvas.compute_fit_scale(), 1.2, MIN_SONG_SCALE, 6, 20):
        canvas.reset_view()
        canvas.pan_by(-(canvas.scene.packing.genres.centre[0] - canvas.scene_centre) * canvas.scale)
        zoom_seconds = stopwatch.time_action(lambda scale=scale: canvas.zoom_by(scale / canvas.scale))
        frame_seconds, node_counts = [], []
        for frame in range(FRAME_COUNT):
            start_time = time.perf_counter()
            canvas.pan_by(12 * np.exp(2j * np.pi * frame / FRAME_COUNT * 2).item())
            QApplication.processEvents()
            frame_seconds.append(time.perf_counter() - start_time)
            corners = [
                canvas.map_to_scene(QPointF(corner)) + canvas.scene_centre
                for corner in (canvas.rect().topLeft(), canvas.rect().bottomRight())
            ]
            visible_levels = [
                circles
                for kind, circles in canvas.scene.levels.items()
                if kind != "song" or canvas.scale >= MIN_SONG_SCALE
            ]
            node_counts.append(sum(len(circles.find_in_rectangle(*corners)) for circles in visible_levels))
        details = f"{1 / np.mean(frame_seconds):.0f} fps; zoom {zoom_seconds * 1000:.0f} ms"
        print_timings(f"Pan, {np.median(node_counts):,.0f} nodes ({details})", frame_seconds)


def main(data_directory, song_count=200_000):
    data_directory = Path(data_directory)
    if not data_directory.exists():
        build_library(data_directory, int(song_count))
    LibrarySession.open_up_to_date(data_directory, time.time())
    QApplication([]).setStyle("Fusion")
    window = build_window(data_directory)
    window.resize(1280, 720)
    window.show()
    enable_gui_thread_collection()  # as in the application's start-up
    stopwatch = Stopwatch(window)
    stopwatch.wait_until_idle()
    time_first_openings(stopwatch, window.services)
    time_recentring(stopwatch, window.services)
    time_panning(stopwatch, window.get_view("Graph"))
    window.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
