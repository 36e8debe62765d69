"""Studies that come from files: a TOML study, data files, or a run folder."""
