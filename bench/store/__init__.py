"""Records on disk. Imports no torch."""
