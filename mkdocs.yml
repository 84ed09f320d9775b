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
hooks:
  - docs/build_tutorials.py
exclude_docs: |
  build_tutorials.py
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
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
nav:
  - Home: index.md
  - Start:
      - quick-start.md
      - which-call.md
      - glossary.md
  - Tutorials:
      - Overview: tutorials.md
      - tutorials/reject_inference/index.md
      - tutorials/anomaly_ranking/index.md
      - tutorials/certifying_an_order/index.md
  - Ranking:
      - choosing.md
      - estimates.md
      - lending.md
      - finding.md
      - costs.md
      - scorecard.md
      - large-pools.md
  - Getting labels:
      - oracles.md
      - campaigns.md
      - labelling.md
      - files.md
  - Using a score:
      - reports.md
      - production.md
      - evaluate.md
      - backtest.md
  - Evidence:
      - guarantees.md
      - benchmarks.md
      - paper.md
      - exploration.md
  - Look up:
      - reference.md
      - architecture.md
