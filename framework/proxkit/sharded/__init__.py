"""A data-fit term whose rows lie in shards: on a Dask cluster, or on disk.

Each shard is an ordinary data-fit term, built where its rows are. Solvers ask for sums over rows,
and only those sums travel.
"""
