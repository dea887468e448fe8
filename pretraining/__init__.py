"""The commands that make the weights that the package ships."""
