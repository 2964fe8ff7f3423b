"""Runs and judges answers with NumPy alone, so a copy works where proxkit is absent."""
