"""The names that a user chooses among. They stand alone so that --help need not load numpy."""

ALGORITHMS = ("weighted", "multinomial", "bernoulli")
FEATURE_SETS = ("mail", "words")
PRIORS = ("empirical", "smoothed", "uniform")
# The weighted model's own prior: an estimate of the mix that arrives, whatever mix was learned.
ARRIVING = "arriving"
# With fewer messages in a class, the weighted model has too little to calibrate on.
FEWEST_A_CLASS = 10
