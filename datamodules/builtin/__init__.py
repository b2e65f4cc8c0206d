"""The built-in datasets: where their files are, how they are read, whom to credit."""
