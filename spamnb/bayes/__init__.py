"""The mathematics of Naive Bayes, which knows nothing of mail. docs/reference/python.md gives the formulas."""
