"""Where rows come from: simulations, UCI downloads and users' files."""
