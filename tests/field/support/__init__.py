"""What the cases of several subjects have in common."""
