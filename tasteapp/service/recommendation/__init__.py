"""Online inference for one caller, from the latest model and the evidence that is stored at the time of the request."""
