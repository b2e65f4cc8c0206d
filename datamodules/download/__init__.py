"""Getting the files of built-in datasets into the cache."""
