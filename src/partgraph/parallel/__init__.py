"""A parallel `map` on threads, processes or a Dask cluster."""
