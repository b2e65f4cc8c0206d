"""Searches: fixed lists of candidates, each an ordinary experiment."""
