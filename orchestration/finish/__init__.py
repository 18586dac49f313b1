"""Makes the final model. No other package reads the holdout or the test labels."""
