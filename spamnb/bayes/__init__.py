"""The mathematics of Naive Bayes, which knows nothing of mail. docs/python.md gives the formulas."""
