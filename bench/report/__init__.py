"""Tables, statistics and the report. Imports no torch."""
