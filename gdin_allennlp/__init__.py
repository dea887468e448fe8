"""Scene graphs and GDIN for AllenNLP.

Every start of Python imports this module, so it loads nothing but the import hook.
"""

from gdin_allennlp.compat import hook

hook.install()
