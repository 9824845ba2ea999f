"""Sphinx's settings for the manual: sphinx-build -W docs build/site."""

from docutils import nodes
from docutils.utils.math.latex2mathml import tex2mathml

from softmanifold import __version__

project = "softmanifold"
release = __version__
extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.napoleon",
    "sphinx_click",
]
templates_path = ["_templates"]
exclude_patterns = ["_templates"]
default_role = "code"

html_theme = "furo"
html_title = f"softmanifold {release}"
html_show_copyright = False
html_show_sourcelink = False
html_math_renderer = "mathml"

myst_enable_extensions = ["dollarmath"]
myst_fence_as_directive = ["math"]
myst_heading_anchors = 4

autodoc_mock_imports = ["torch"]
autodoc_typehints = "none"
autodoc_member_order = "groupwise"
autosummary_ignore_module_all = False
napoleon_google_docstring = False
napoleon_use_ivar = True
napoleon_use_rtype = False


def write_math(translator, node):
    """Write an equation as MathML, which a browser renders with no script or network."""
    translator.body.append(tex2mathml(node.astext(), isinstance(node, nodes.math_block)))
    raise nodes.SkipNode


def setup(app):
    """Register the renderer of equations."""
    app.add_html_math_renderer("mathml", (write_math, None), (write_math, None))
