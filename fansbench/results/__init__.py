"""The run folder, the Dataset, and the statistics, tables and figures made from it."""
