"""Pictures of networks and trees."""
