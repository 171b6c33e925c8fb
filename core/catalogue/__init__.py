"""Film records, facts and topics, and whether two records are the same film."""
