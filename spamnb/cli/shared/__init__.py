"""What the commands share: options, error handling, and opening the model and the mail."""
