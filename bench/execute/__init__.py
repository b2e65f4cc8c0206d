"""Running packs on workers."""
