"""A fake Discord server on the loopback interface, and a runner of the bot as a subprocess."""
