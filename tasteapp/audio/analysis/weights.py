"""The trained parameters of the audio models, which `tasteapp.training.audio_weights` writes."""

import json
from functools import cache
from typing import Literal

import numpy as np

from tasteapp.audio.decoding.excerpts import Float32Array
from tasteapp.runtime.array_types import FloatArray
from tasteapp.runtime.resources import RESOURCE_DIRECTORY

WEIGHTS_FILE = RESOURCE_DIRECTORY / "audio_weights.json"
PROJECTION_FILE = RESOURCE_DIRECTORY / "sound_projection.npz"


@cache
def load_weights(model_name: Literal["tempo", "speech"]) -> FloatArray:
    """Return one weight for each feature of the linear model, in feature order."""
    return np.array(json.loads(WEIGHTS_FILE.read_bytes())[model_name], np.float64)


@cache
def load_projection() -> tuple[Float32Array, Float32Array, Float32Array]:
    """Return the mean and standard deviation of each timbre statistic, and the [statistic, dimension] matrix."""
    with np.load(PROJECTION_FILE) as arrays:
        return arrays["centre"], arrays["scale"], arrays["projection"]
