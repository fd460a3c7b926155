from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tasteapp.service.models.arrays import search_hyperparameter
from tasteapp.service.models.network import MultilayerPerceptron
from tests.support.service_audiences import generate_clustered_ratings
from tests.support.service_models import FittedRatings

rating = st.fixed_dictionaries(
    {"user": st.integers(0, 6), "item": st.integers(0, 6), "value": st.sampled_from([0, 0.5, 1])}
)


@settings(max_examples=25)
@given(st.lists(rating, min_size=1, max_size=40))
def test_any_small_dataset_gives_ratings_in_range(ratings):
    predicted, _ = FittedRatings(ratings).predict(ratings)
    assert ((predicted >= 0) & (predicted <= 1)).all()


def test_fitting_is_deterministic():
    rows = generate_clustered_ratings(user_count=60)
    assert (FittedRatings(rows).predict(rows)[0] == FittedRatings(rows).predict(rows)[0]).all()


def test_a_dataset_of_only_five_stars_predicts_five_stars():
    rows = [row | {"value": 1.0} for row in generate_clustered_ratings(user_count=60)]
    assert FittedRatings(rows).predict(rows)[0].min() > 0.97


@pytest.mark.parametrize("logistic", [False, True])
def test_the_networks_gradients_match_finite_differences(logistic):
    rng = np.random.default_rng(0)
    hidden_weights, output_weights = rng.normal(size=(4, 6)), rng.normal(size=5)
    network = MultilayerPerceptron(None, None, None, None, hidden_weights, output_weights)
    inputs, targets = rng.normal(size=(20, 4)), rng.integers(2, size=20)

    def compute_loss(model):
        output = model.compute_activations(inputs)[1]
        return np.mean(np.logaddexp(0, output) - targets * output if logistic else (output - targets) ** 2 / 2)

    for name, gradient in zip(
        ("hidden_weights", "output_weights"), network.compute_gradients(inputs, targets, logistic=logistic), strict=True
    ):
        step = 1e-7 * rng.normal(size=gradient.shape)
        perturbed = replace(network, **{name: getattr(network, name) + step})
        assert compute_loss(perturbed) - compute_loss(network) == pytest.approx((gradient * step).sum(), rel=1e-3)


@pytest.mark.parametrize("peak", [2, 8, 32])
def test_the_hyperparameter_search_finds_the_optimum_in_either_direction(peak):
    assert search_hyperparameter(lambda value: -abs(np.log(value / peak)), 8, max_evaluations=5)[0] == peak
