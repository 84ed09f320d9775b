site_name: skactiverank
site_description: Rank an unlabelled pool with few labels, and know how good the ranking is.
strict: true
use_directory_urls: false
validation:
  omitted_files: warn
  anchors: warn
theme:
  name: readthedocs
  highlightjs: false
  navigation_depth: 2
extra_css:
  - site.css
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
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
nav:
  - Home: index.md
  - quick-start.md
  - choosing.md
  - estimates.md
  - finding.md
  - costs.md
  - scorecard.md
  - production.md
  - evaluate.md
  - oracles.md
  - campaigns.md
  - labelling.md
  - files.md
  - reports.md
  - large-pools.md
  - guarantees.md
  - benchmarks.md
  - paper.md
  - exploration.md
  - reference.md
  - architecture.md
