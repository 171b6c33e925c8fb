"""The domain records and enums that the layers pass to each other."""
