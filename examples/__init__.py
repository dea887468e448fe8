"""Ways to put GDIN into other models. docs/composing.md explains them."""
