"""What only the systems of Sheng et al. (2018) need."""
