"""What `revsweep worker --http` serves."""
