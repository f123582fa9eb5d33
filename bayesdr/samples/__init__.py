"""What is known of the samples besides their genes, how they are split, and how they are scored."""
