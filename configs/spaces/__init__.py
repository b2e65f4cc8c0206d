"""Search spaces for `tune`."""
