"""Episodes, their files, and their way into a network."""
