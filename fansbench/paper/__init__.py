"""The papers' claims and published figures, and their reproduction."""
