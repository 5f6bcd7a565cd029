"""Programs that run in processes of their own. They use only the standard library of Python 3.9."""
