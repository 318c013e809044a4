"""Works out what counted in a verdict, in terms that a person understands. Only `explain` imports this."""
