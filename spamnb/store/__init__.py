"""Where counts live: in memory, in a file, or in a layer over another model."""
