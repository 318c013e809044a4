"""What overrules the model's verdict. Only the label and the reason change, and never the probability."""

# Stored with a model's first correspondent, so that one look-up tells whether the model has any.
ANY_CORRESPONDENT = b"correspondents.1"
