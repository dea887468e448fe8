"""Ships the start-up hook and the configs. The metadata is in pyproject.toml."""

from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py

# Python runs this line at every start. The guard keeps a moved clone from breaking that.
HOOK = 'import sys; exec("try: import gdin_allennlp\\nexcept ImportError: pass")\n'


class BuildWithHook(build_py):
    def run(self) -> None:
        super().run()
        if self.editable_mode:
            site_packages = Path(self.get_finalized_command("install").install_lib)
        else:
            site_packages = Path(self.build_lib)
            self.copy_tree("training_config", str(site_packages / "gdin_allennlp/training_config"))
        (site_packages / "gdin_allennlp.pth").write_text(HOOK)


setup(cmdclass={"build_py": BuildWithHook})
