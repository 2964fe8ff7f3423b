"""What terms are built from, and the wrappers that make one term out of another."""
