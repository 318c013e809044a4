"""HTML and CSS to what their reader sees. Nothing is fetched."""
