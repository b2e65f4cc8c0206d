"""Training and scoring one pack."""
