"""How far fifty fake accounts shift an album's rating, with and without detection. Only training rows are used.

python -m tests.benchmarks.service_fakes DATASET_DIRECTORY [SEED]
"""

import sys
from collections import defaultdict

import numpy as np

from tests.support.service_audiences import FILLER_STYLES, generate_attack_ratings, interleave_accounts, split_holdout
from tests.support.service_driver import convert_to_ratings, read_table
from tests.support.service_models import FittedRatings


def main(dataset_directory, seed="0"):
    rng = np.random.default_rng(int(seed))
    honest, held_out = split_holdout(convert_to_ratings(read_table(dataset_directory, "album-ratings-train")))
    values = defaultdict(list)
    for row in honest:
        values[row["item"]].append(row["value"])
    poor = [item for item, ratings in values.items() if 5 <= len(ratings) <= 30 and np.mean(ratings) < 0.6]
    good = [item for item, ratings in values.items() if 5 <= len(ratings) <= 30 and np.mean(ratings) > 0.85]
    baselines = {
        detect_shilling: FittedRatings(honest, detect_shilling=detect_shilling) for detect_shilling in (True, False)
    }
    audience = list(baselines[True].user_rows)[::20]
    print(
        {
            f"defended={d}": (round(c.compute_rmse(held_out), 4), c.model.report["discounted"])
            for d, c in baselines.items()
        }
    )

    for arrival in ("together", "scattered"):
        for style in FILLER_STYLES:
            targets = {str(rng.choice(poor)): 1.0, str(rng.choice(good)): 0.0}
            fakes = [row for pair in targets.items() for row in generate_attack_ratings(honest, *pair, style, seed=rng)]
            rows = interleave_accounts(honest, fakes, rng) if arrival == "scattered" else honest + fakes
            attacked = {
                detect_shilling: FittedRatings(rows, detect_shilling=detect_shilling)
                for detect_shilling in (True, False)
            }
            for target, value in targets.items():
                shifts = [
                    4
                    * (
                        attacked[d].predict_mean_rating(target, audience)
                        - baselines[d].predict_mean_rating(target, audience)
                    )
                    for d in baselines
                ]
                print(
                    f"{arrival:9} {style:9} to {value:.0f}: {shifts[0]:+.2f} of {shifts[1]:+.2f} stars"
                    f" = {abs(shifts[0] / shifts[1]):.2f}; RMSE {attacked[True].compute_rmse(held_out):.4f}",
                    flush=True,
                )


if __name__ == "__main__":
    main(*sys.argv[1:])
