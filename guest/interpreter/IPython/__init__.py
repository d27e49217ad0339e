"""Stands in for IPython where it is not installed, since code from notebooks imports its display module."""

version_info = (8, 24, 0, "")
__version__ = "8.24.0"


def get_ipython() -> None:
    """There is no shell, which tells libraries to behave as in a script."""
