"""A simulation: two new pieces each get three bad first ratings, and listeners then rate whatever they are offered."""

import numpy as np

from tasteapp.runtime.array_types import SECONDS_PER_DAY
from tests.support.service_audiences import generate_clustered_ratings

TRUE_RATINGS = {"album:good": 0.85, "album:bad": 0.2}


def simulate_exploration(server, day_count, daily_user_count, seed=0, *, new=True):
    """Return the daily recommendation counts of each piece, and its final prediction for an unknown user."""
    rng, app = np.random.default_rng(seed), server.create_app_client()
    app.post("ratings", ratings=generate_clustered_ratings(user_count=60, item_count=40, ratings_per_user=6, seed=seed))
    released = server.now if new else 0
    app.post("items", items=[{"item": piece, "released": released} for piece in TRUE_RATINGS])
    for critic, value in enumerate((0, 0.25, 0.25)):
        app.send_ratings(f"critic{critic}", dict.fromkeys(TRUE_RATINGS, value))
    daily_counts = []
    for day in range(day_count):
        server.fit()
        daily_counts.append(dict.fromkeys(TRUE_RATINGS, 0))
        for visitor in range(daily_user_count):
            user = f"visitor {day} {visitor}"
            app.send_ratings(user, {f"album:{rng.integers(40)}": rng.integers(1, 5) / 4})
            for piece in sorted(TRUE_RATINGS.keys() & app.list_items("top_predict", user=user, type="album", n=10)):
                daily_counts[-1][piece] += 1
                app.send_ratings(
                    user, {piece: round(4 * float(np.clip(rng.normal(TRUE_RATINGS[piece], 0.15), 0, 1))) / 4}
                )
        server.now += SECONDS_PER_DAY
    return daily_counts, dict(zip(TRUE_RATINGS, app.predict_ratings("stranger", *TRUE_RATINGS), strict=True))
