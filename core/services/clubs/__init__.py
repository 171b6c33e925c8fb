"""Services for club settings, channels, onboarding and members' privacy."""
