"""Views for club settings, moderation, onboarding, help and privacy."""
