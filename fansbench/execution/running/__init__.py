"""The steps of a run, in the driver. Start at `Session.run` in session.py."""
