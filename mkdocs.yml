site_name: skactiverank
site_description: Rank an unlabelled pool with few labels, and know how good the ranking is.
strict: true
use_directory_urls: false
validation:
  omitted_files: warn
  anchors: warn
theme:
  name: materialx
  font: false # system fonts, so that nothing is loaded from the network
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections
markdown_extensions:
  - pymdownx.highlight:
      pygments_lang_class: true
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
extra_css:
  - site.css
# The hook also makes the menu, from the README's table of pages.
hooks:
  - docs/build_site.py
exclude_docs: |
  build_site.py
  __pycache__/
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_section_style: list
            docstring_options:
              warn_missing_types: false
              warn_unknown_params: false
            heading_level: 3
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
