"""From the user's X to the numbers that a reduction takes."""
