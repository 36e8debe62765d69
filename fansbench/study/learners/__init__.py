"""The methods of a study, from names, objects, import paths or the tables of a study file."""
