import subprocess
import sys

SCRIPT = """
import importlib, importlib.util, fansbench
importlib.reload(fansbench)
assert importlib.util.find_spec("xarray").loader.is_package("xarray")
import xarray
importlib.reload(fansbench)
assert hasattr(xarray.Dataset, "fans")
assert type(xarray.__loader__) is type(fansbench.__loader__)
assert "exec_module" not in vars(xarray.__loader__)
"""


def test_the_accessor_survives_a_reload_and_xarray_keeps_its_loader():
    subprocess.run([sys.executable, "-W", "error::UserWarning", "-c", SCRIPT], check=True)
