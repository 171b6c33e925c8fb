"""The job scheduler, and exactly-once delivery of messages and scheduled events to Discord."""
