"""Film titles as text: parsing, tokenization and the title index."""
