"""Imported by the process that local workers are forked from, and by no other."""

import atexit
import gc
import os

os.environ.pop("PYTHONSAFEPATH", None)  # it has done its work, and a method may run scripts
gc.disable()
from . import tasks  # noqa: E402, F401

gc.freeze()  # so that collections neither visit these objects nor copy their pages
gc.enable()
atexit.register(os._exit, 0)  # it holds the command's output open, and has nothing to save
