"""The names that a user chooses among. They stand alone so that --help need not load numpy."""

ALGORITHMS = ("weighted", "multinomial", "bernoulli")
FEATURE_SETS = ("mail", "words")
PRIORS = ("empirical", "smoothed", "uniform")
