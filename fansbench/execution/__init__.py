"""From a study to units of work, to Dask futures on local and batch clusters."""
