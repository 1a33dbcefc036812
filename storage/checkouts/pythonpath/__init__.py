"""`patchdiff run` puts this directory on the PYTHONPATH of its command."""
