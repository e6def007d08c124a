"""Grey views of a photo, and the filters and layers with which the estimator and the judge read them."""
