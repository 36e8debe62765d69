"""What the fork server imports, so that local workers start with it. Nothing else imports this."""

import gc
import os
from importlib import import_module

os.environ.pop("PYTHONSAFEPATH", None)  # it has done its work, and a method may run scripts
gc.disable()  # imports make many objects, and next to no garbage
import_module(".tasks", __package__)
gc.freeze()  # so that the workers' collections neither visit these objects nor copy their pages
gc.enable()
