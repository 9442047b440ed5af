"""Where pull requests and their source come from."""
