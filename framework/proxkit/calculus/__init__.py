"""Rules that make new terms out of any others."""
