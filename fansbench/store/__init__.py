"""The run folder: its records, the study that they belong to, and the Dataset made of them."""
