"""A user's own graph: a folder of tables, a file in a known format, or PyG data."""
