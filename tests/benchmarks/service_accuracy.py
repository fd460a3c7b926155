# /// script
# requires-python = ">=3.11,<3.12"
# dependencies = ["httpx", "implicit", "myfm==0.4.0", "numpy", "scikit-learn", "scipy", "setuptools<80"]
# ///
"""The service's accuracy through its HTTP API, beside the best peers on the same rows.

export PYTHONPATH=. TASTEAPP=.venv/bin/tasteapp
uv run tests/benchmarks/service_accuracy.py DATASET_DIRECTORY [albums|artists|reviews]... [--test]

Without --test, a fifth of the training rows is held out instead, and the test files are not opened.
"""

import argparse
import time
from collections import defaultdict

import numpy as np
from scipy import sparse
from scipy.stats import spearmanr

from tests.support.service_driver import convert_to_listens, convert_to_ratings, read_table, run_service_process


def load_split(dataset_directory, name, test):
    train = read_table(dataset_directory, f"{name}-train")
    if test:
        return train, read_table(dataset_directory, f"{name}-test")
    held_out = np.random.default_rng(0).random(len(train)) < 0.2
    return [[row for row, h in zip(train, held_out, strict=True) if h == side] for side in (False, True)]


def encode_column(train, test, column):
    names, codes = np.unique([row[column] for row in train + test], return_inverse=True)
    return codes[: len(train)], codes[len(train) :], names


def group_by_user(rows):
    grouped = defaultdict(list)
    for row in rows:
        grouped[row["user"]].append(row)
    return grouped


def compute_rmse(predicted, actual):
    return float(np.sqrt(np.mean((np.clip(predicted, 1, 5) - actual) ** 2)))


def measure_albums(service, dataset_directory, test):
    train, test = load_split(dataset_directory, "album-ratings", test)
    service.load_rows("ratings", convert_to_ratings(train))
    report = min((service.fit() for _ in range(3)), key=lambda report: report["command_seconds"])
    results = [
        (row["value"], result["rating"], result["low"] <= row["value"] <= result["high"])
        for user, rows in group_by_user(convert_to_ratings(test)).items()
        for response in [service.post("predict", user=user, items=[row["item"] for row in rows])]
        for row, result in zip(rows, response["results"], strict=True)
    ]
    value, rating, is_covered = np.array(results).T
    rmse = compute_rmse(1 + 4 * rating, 1 + 4 * value)
    print(f"albums: RMSE {rmse:.4f}, {is_covered.mean():.1%} in the 80% interval; {report}")
    measure_myfm(train, test)


def measure_myfm(train, test):
    """Bayesian factorisation machine with who-rated-what features."""
    import myfm

    (user, test_user, users), (item, test_item, items) = (
        encode_column(train, test, "user"),
        encode_column(train, test, "item"),
    )
    rated = sparse.csr_matrix((np.ones(len(user)), (user, item)), (len(users), len(items)))
    blocks = [
        sparse.hstack([sparse.eye(side.shape[0]), sparse.diags(np.maximum(side.sum(1).A1, 1) ** -0.5) @ side]).tocsr()
        for side in (rated, rated.T)
    ]
    stars, test_stars = (np.array([float(row["stars"]) for row in rows]) for rows in (train, test))
    start_time = time.perf_counter()
    model = myfm.MyFMRegressor(rank=10).fit(
        None,
        stars,
        X_rel=list(map(myfm.RelationBlock, (user, item), blocks, strict=True)),
        group_shapes=[len(users), len(items), len(items), len(users)],
        n_iter=200,
        n_kept_samples=195,
    )
    seconds = time.perf_counter() - start_time
    predicted = model.predict(None, X_rel=list(map(myfm.RelationBlock, (test_user, test_item), blocks, strict=True)))
    print(f"  myfm: RMSE {compute_rmse(predicted, test_stars):.4f}, fit {seconds:.2f} s")


def compute_ndcg(get_top_items, test):
    discounts = 1 / np.log2(np.arange(2, 12))
    gains = [
        sum(d for d, item in zip(discounts, get_top_items(user), strict=False) if item in expected)
        / discounts[: len(expected)].sum()
        for user, rows in group_by_user(test).items()
        for expected in [{row["item"] for row in rows}]
    ]
    return float(np.mean(gains))


def measure_artists(service, dataset_directory, test):
    from implicit.cpu.als import AlternatingLeastSquares

    train, test = load_split(dataset_directory, "artist-plays", test)
    service.load_rows("interactions", convert_to_listens(train))
    report = service.fit()

    def fetch_top_items(user):
        results = service.post("top_predict", user=user, type="person", n=10)["results"]
        return [result["item"].removeprefix("person:") for result in results]

    print(f"artists: NDCG@10 {compute_ndcg(fetch_top_items, test):.4f}; {report}")
    (user, _, users), (item, _, items) = encode_column(train, test, "user"), encode_column(train, test, "item")
    plays = sparse.csr_matrix(
        (1 + np.log1p([float(r["plays"]) for r in train]), (user, item)), (len(users), len(items))
    )
    for factors, ridge in ((32, 20), (32, 30), (64, 30)):
        model = AlternatingLeastSquares(factors, ridge, random_state=0, num_threads=1)
        model.fit(plays, show_progress=False)
        top_items_by_user = dict(zip(users, items[model.recommend(np.arange(len(users)), plays, N=10)[0]], strict=True))
        ndcg = compute_ndcg(top_items_by_user.get, test)
        print(f"  implicit ALS on log plays, {factors} factors, ridge {ridge}: NDCG@10 {ndcg:.4f}")


def measure_reviews(service, dataset_directory, test):
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import Ridge

    train, test = load_split(dataset_directory, "reviews", test)
    stars, test_stars = ([float(row["stars"]) for row in rows] for rows in (train, test))

    def measure_spearman():
        rows = [{"user": f"test{n}", "item": f"album:test{n}", "text": row["text"]} for n, row in enumerate(test)]
        sentiments = [result["sentiment"] for result in service.post("reviews", reviews=rows)["results"]]
        return spearmanr(sentiments, test_stars).statistic

    lexicon_score = measure_spearman()
    starred = [
        {"user": f"u{n}", "item": f"album:{n}", "text": row["text"], "value": (star_count - 1) / 4}
        for n, (row, star_count) in enumerate(zip(train, stars, strict=True))
    ]
    service.load_rows("reviews", starred)
    service.fit()
    print(f"reviews: Spearman {measure_spearman():.4f}; {lexicon_score:.4f} with the lexicon alone")
    words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
    model = Ridge().fit(words.fit_transform(row["text"] for row in train), stars)
    predicted = model.predict(words.transform(row["text"] for row in test))
    print(f"  TF-IDF and ridge: Spearman {spearmanr(predicted, test_stars).statistic:.4f}")


if __name__ == "__main__":
    benchmarks = {"albums": measure_albums, "artists": measure_artists, "reviews": measure_reviews}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset_directory")
    parser.add_argument("benchmarks", nargs="*", default=list(benchmarks))
    parser.add_argument("--test", action="store_true")
    arguments = parser.parse_args()
    for name in arguments.benchmarks:
        with run_service_process() as driver:
            benchmarks[name](driver, arguments.dataset_directory, arguments.test)
