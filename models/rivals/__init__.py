"""Published methods to compare with, each written on the public contract alone."""
