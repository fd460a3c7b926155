"""Synthetic ratings from users with known tastes, and from shilling attacks."""

import numpy as np

JAZZ = [f"album:jazz{n}" for n in range(12)]
METAL = [f"album:metal{n}" for n in range(12)]


def generate_two_genre_ratings(user_count=40):
    """Each user rates two thirds of the albums: high in their own genre, low in the other. Even users like jazz."""
    rng = np.random.default_rng(0)
    return [
        {"user": f"fan{user}", "item": item, "value": float(rng.choice([0.75, 1] if is_own_genre else [0, 0.25]))}
        for user in range(user_count)
        for item in JAZZ + METAL
        for is_own_genre in [(item in JAZZ) == (user % 2 == 0)]
        if rng.random() < 2 / 3
    ]


def generate_clustered_ratings(user_count=400, item_count=240, ratings_per_user=16, seed=0, noise=0.1):
    """Users choose mostly within one of eight item clusters, and rate by a biased factor model."""
    rng = np.random.default_rng(seed)
    quality, style = rng.normal(0, 0.12, item_count), rng.normal(0, 0.3, (item_count, 2))
    rows = []
    for user in range(user_count):
        weights = np.where(np.arange(item_count) % 8 == rng.integers(8), 30.0, 1.0) / (1 + np.arange(item_count) / 40)
        user_bias, taste = rng.normal(0.62, 0.1), rng.normal(0, 0.4, 2)
        for item in rng.choice(item_count, ratings_per_user, replace=False, p=weights / weights.sum()):
            value = user_bias + quality[item] + style[item] @ taste + rng.normal(0, noise)
            rows.append({"user": f"u{user}", "item": f"album:{item}", "value": round(4 * np.clip(value, 0, 1)) / 4})
    return rows


def split_holdout(rows, share=0.15):
    mask = np.random.default_rng(1).random(len(rows)) < share
    return [r for r, h in zip(rows, mask, strict=True) if not h], [r for r, h in zip(rows, mask, strict=True) if h]


def generate_attack_ratings(honest, target, value, style, count=50, seed=0):
    """Fake accounts that give `target` the same value, among filler ratings of the given `style`."""
    rng = np.random.default_rng(seed)
    by_item, by_user = {}, {}
    for row in honest:
        if row["item"] != target:
            by_item.setdefault(row["item"], []).append(row["value"])
            by_user.setdefault(row["user"], []).append((row["item"], row["value"]))
    items, users = list(by_item), list(by_user)
    popular = sorted(items, key=lambda item: -len(by_item[item]))

    def sample_rating(item):
        return item, float(rng.choice(by_item[item]))

    def generate_filler():
        match style:
            case "random":
                return [(item, rng.integers(5) / 4) for item in rng.choice(items, 20, replace=False)]
            case "average":
                return [sample_rating(item) for item in rng.choice(items, 20, replace=False)]
            case "popular":
                return [sample_rating(item) for item in rng.choice(popular[:100], 20, replace=False)]
            case "identical":
                return [(item, 1.0) for item in popular[:20]]
            case "copied":
                return by_user[users[rng.integers(len(users))]]
            case "bare":
                return []

    return [
        {"user": f"fake {target} {number}", "item": str(item), "value": float(rating)}
        for number in range(count)
        for item, rating in [*generate_filler(), (target, value)]
    ]


def interleave_accounts(honest, fakes, seed=0):
    """Return all the rows, with accounts in random order of arrival. Fake rows copy their times from honest ones."""
    rng = np.random.default_rng(seed)
    template_rows = {row["user"]: honest[rng.integers(len(honest))] for row in fakes}
    rows = honest + [template_rows[row["user"]] | row for row in fakes]
    arrival = {user: rng.random() for user in dict.fromkeys(row["user"] for row in rows)}
    return sorted(rows, key=lambda row: arrival[row["user"]])


FILLER_STYLES = ("random", "average", "popular", "identical", "copied", "bare")
