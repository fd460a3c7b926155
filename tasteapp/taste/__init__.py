"""Pure computations on arrays: ratings, explanations, mixes and listening analytics."""
