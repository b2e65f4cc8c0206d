"""Reading tables as people save them, or saying at which line that cannot be done."""
