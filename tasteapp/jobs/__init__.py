"""Operations on the library: scans, imports, exports, edits and synchronisation.

A function that the window runs in a job process has the signature `(db, progress, ...)`, even if it reports no
progress.
"""
