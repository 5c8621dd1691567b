"""The board as the host sees it: serial link, flashing, diagnosis and recording."""
