"""Sphinx settings."""

from docutils import nodes
from docutils.utils.math.latex2mathml import tex2mathml

import mcdiag

project = "mcdiag"
release = mcdiag.__version__
extensions = ["sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["_build"]
html_theme = "furo"
html_show_copyright = False
html_math_renderer = "mathml"
html_static_path = ["math.css"]
html_css_files = ["math.css"]
autodoc_member_order = "bysource"
autodoc_typehints = "none"


def write_mathml(translator, node):
    """Browsers typeset MathML themselves, so the manual needs no script from the internet."""
    is_block = isinstance(node, nodes.math_block)
    mathml = tex2mathml(node.astext(), as_block=is_block)
    translator.body.append(f"<p>{mathml}</p>" if is_block else mathml)
    raise nodes.SkipNode


def setup(app):
    app.add_html_math_renderer("mathml", (write_mathml, None), (write_mathml, None))
