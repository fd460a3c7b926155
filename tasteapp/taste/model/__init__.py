"""The rating model: a monotonic neural network plus Gaussian random effects, fitted per listener."""
