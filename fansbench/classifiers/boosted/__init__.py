"""BoostedFANS. docs/boosted.md defines it."""
