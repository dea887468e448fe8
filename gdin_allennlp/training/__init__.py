"""What fine-tuning adds to AllenNLP's trainer."""
