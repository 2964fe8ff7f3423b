"""Results as figures, notebook tables and data frames. Matplotlib and pandas load on first use."""
