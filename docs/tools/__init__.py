"""What builds the manual as a site."""
