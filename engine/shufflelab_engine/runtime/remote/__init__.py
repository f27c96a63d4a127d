"""Running attempts on Dask workers, which share no disk with the kernel or each other."""
