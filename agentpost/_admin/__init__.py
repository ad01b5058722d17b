"""What spans the features: briefs, health, the overview, retention and migration."""
