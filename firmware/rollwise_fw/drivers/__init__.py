"""One driver per chip. Each is handed its bus."""
