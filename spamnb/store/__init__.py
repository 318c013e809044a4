"""Where counts live: in memory, in a file, in Redis, or in a layer over another model."""
