"""Sphinx's settings for `make docs`."""

import oncoflow

project = "oncoflow"
release = oncoflow.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

# The source folder is the repository, so that a relative link works both there and on the site.
root_doc = "docs/index"
include_patterns = ["README.md", "CHANGELOG.md", "docs/*", "examples/README.md"]
exclude_patterns = [".*", "build", "data"]
myst_heading_anchors = 3

default_role = "code"
autodoc_member_order = "bysource"
maximum_signature_line_length = 90
# Napoleon would otherwise take a result in prose, or several attributes on one line, for the name of a type.
napoleon_custom_sections = ["Returns", ("Attributes", "params_style")]

html_theme = "furo"
html_title = "oncoflow manual"
html_show_copyright = False
