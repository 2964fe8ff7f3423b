"""The built-in terms and algorithms, found by entry point like any other plugin."""
