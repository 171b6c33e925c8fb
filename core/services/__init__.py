"""The service layer: use cases that the bot and the command line share."""
