"""What draws within cells prove of their order, as in the papers."""
