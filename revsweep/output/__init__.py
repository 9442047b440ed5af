"""Reports and plans, as people and other tools read them."""
