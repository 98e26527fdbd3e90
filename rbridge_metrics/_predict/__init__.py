"""Have R apply a saved model to new rows. This runs code from the model's file."""
