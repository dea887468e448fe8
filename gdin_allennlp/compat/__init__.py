"""The bridge that patches AllenNLP 2.10.1 at import, so that it runs on current libraries.

`hook` notices when a module of AllenNLP is imported, and `patching` runs that module's patches
around its body. No other package leaves a patch in place.
"""
