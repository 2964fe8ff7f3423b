"""Each module lists its `WORKLOADS`. It is imported in every environment, so it imports its
solvers, ours included, inside the functions that call them."""
