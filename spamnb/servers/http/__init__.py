"""A server for applications, and for Prometheus."""
