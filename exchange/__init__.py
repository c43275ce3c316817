"""campaign.toml and the demo."""
