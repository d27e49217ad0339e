"""Every Python finds this first on PYTHONPATH, so it keeps to syntax that all versions read."""

import os
import sys

try:
    if sys.version_info >= (3, 7):
        __import__("glovebox_reseed")
except Exception:
    pass  # The program matters more than the hook.

sys.path[:] = [path for path in sys.path if path != os.path.dirname(__file__)]
# The name goes to the module that this one hides. If there is none, Python expects the ImportError.
still_running = sys.modules.pop(__name__)
__import__(__name__)
