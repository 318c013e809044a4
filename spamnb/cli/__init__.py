"""The commands. Each imports the rest of spamnb only when it runs, so that starting stays quick."""
