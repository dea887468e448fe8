"""The bridge that runs AllenNLP 2.10.1, unmodified, on current libraries.

This is the only package that patches anything. `hook` notices when a module of AllenNLP is
imported, and `patching` runs that module's patches around its body.
"""
