"""Published methods to compare with, each written on the contract of docs/reference/subclassing.md."""
