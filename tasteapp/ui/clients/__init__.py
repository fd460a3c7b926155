"""The collaborators of the views: the snapshot, stores, and clients of the worker, the database and jobs."""
