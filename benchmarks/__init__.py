"""Side-by-side timings against other libraries. Run them with `make bench`."""
