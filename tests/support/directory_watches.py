"""Inspection of the file system watches in this process."""

import threading

from watchdog.observers.api import BaseObserver


def is_directory_watched(directory):
    """A watchdog observer starts its own thread only after it has installed its watches."""
    observers = [thread for thread in threading.enumerate() if isinstance(thread, BaseObserver)]
    return any(
        observer.should_keep_running() and emitter.watch.path == str(directory)
        for observer in observers
        for emitter in list(observer.emitters)
    )
