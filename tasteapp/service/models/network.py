"""A multilayer perceptron with a linear skip connection: output = relu(x·W)·v + x·s.

Trained by minibatch Adam with L2 regularisation and a linearly decaying learning rate. docs/benchmarks.md compares
it with scikit-learn's.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tasteapp.service.models.arrays import Array

_HIDDEN_UNIT_COUNT = 32
_BATCH_SIZE, _LOGISTIC_BATCH_SIZE = 256, 1024  # positive labels are rare
_EPOCH_COUNT, _MAX_STEPS = 12, 6000
_LEARNING_RATE = 0.01
_REGULARIZATION = 30.0  # divided by the number of examples


@dataclass(frozen=True)
class MultilayerPerceptron:
    input_minimum: Array
    input_maximum: Array
    input_mean: Array
    input_scale: Array
    hidden_weights: Array  # W; the last row is the bias, and the last column is s
    output_weights: Array  # v

    @classmethod
    def fit(cls, inputs: Array, targets: Array, *, logistic: bool = False) -> Self:
        """Minimise squared error or, with `logistic`, cross-entropy; the output is then log-odds."""
        rng = np.random.default_rng(0)
        input_size = inputs.shape[1] + 1
        hidden_weights = rng.standard_normal((input_size, _HIDDEN_UNIT_COUNT + 1), "f") / np.float32(
            np.sqrt(input_size)
        )
        hidden_weights[:, -1] = 0
        if logistic:
            hidden_weights[-1, -1] = np.log((targets.sum() + 1) / (len(targets) - targets.sum() + 1))
        standard_deviation = inputs.std(0)
        scale = np.where(standard_deviation > 1e-5, standard_deviation, np.inf).astype("f")
        layers = hidden_weights, np.zeros(_HIDDEN_UNIT_COUNT, "f")
        network = cls(inputs.min(0), inputs.max(0), inputs.mean(0), scale, *layers)
        standardized, targets = network._standardize_inputs(inputs), targets.astype("f")

        first_moments, second_moments = [*map(np.zeros_like, layers)], [*map(np.zeros_like, layers)]
        batch_size = _LOGISTIC_BATCH_SIZE if logistic else _BATCH_SIZE
        step_count = min(_EPOCH_COUNT * len(inputs) // batch_size + 100, _MAX_STEPS)
        regularization = _REGULARIZATION / len(inputs) * (0.1 if logistic else 1.0)
        for step in range(1, step_count + 1):
            batch = rng.integers(len(inputs), size=batch_size)
            # With Adam's bias correction, for β₁ = 0.9 and β₂ = 0.99.
            rate = _LEARNING_RATE * (1 - step / step_count) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
            gradients = network.compute_gradients(standardized[batch], targets[batch], logistic=logistic)
            for weights, gradient, first_moment, second_moment in zip(
                layers, gradients, first_moments, second_moments, strict=True
            ):
                gradient += regularization * weights
                first_moment += 0.1 * (gradient - first_moment)
                second_moment += 0.01 * (gradient * gradient - second_moment)
                weights -= rate * first_moment / (np.sqrt(second_moment) + 1e-7)
        return network

    def predict(self, inputs: Array) -> Array:
        return self.compute_activations(self._standardize_inputs(inputs))[1]

    def compute_activations(self, standardized: Array) -> tuple[Array, Array]:
        """The forward pass. Return the hidden layer and the output."""
        preactivations = standardized @ self.hidden_weights
        hidden = np.maximum(preactivations[..., :-1], 0)
        return hidden, hidden @ self.output_weights + preactivations[..., -1]

    def compute_gradients(self, standardized: Array, targets: Array, *, logistic: bool) -> tuple[Array, Array]:
        """Backpropagation. Return the mean loss's gradients for `hidden_weights` and `output_weights`."""
        hidden, output = self.compute_activations(standardized)
        error = ((0.5 + 0.5 * np.tanh(output / 2) if logistic else output) - targets) / len(targets)
        preactivation_gradients = np.column_stack([(hidden > 0) * self.output_weights * error[:, None], error])
        return standardized.T @ preactivation_gradients, error @ hidden

    def _standardize_inputs(self, inputs: Array) -> Array:
        """Clip to the training range, to prevent extrapolation; standardise; append a 1 for the bias."""
        standardized = np.ones((*inputs.shape[:-1], inputs.shape[-1] + 1), "f")
        clipped = np.minimum(np.maximum(inputs, self.input_minimum), self.input_maximum)
        standardized[..., :-1] = (clipped - self.input_mean) / self.input_scale
        return standardized
