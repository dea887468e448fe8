"""Records and their scenes become AllenNLP instances."""
