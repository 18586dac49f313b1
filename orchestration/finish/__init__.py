"""Makes the final model. No other package opens the sealed rows."""
