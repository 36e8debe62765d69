"""The figures of a BoostedFANS model: its terms, and one prediction."""
