site_name: polars_imb
site_description: Learning from imbalanced data in Polars
strict: true
exclude_docs: |
  *.py
  __pycache__/
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight, toc.follow]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search:
      separator: '[\s\-.,()]+'  # so that `smote` finds `frame.imb.smote(...)`
  - mkdocstrings:
      handlers:
        python:
          options:
            extensions: [docs/shared_options.py]
            docstring_style: numpy
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}
            docstring_section_style: list
            filters: ["!^_"]
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_toc_entry: false
            show_source: false

nav:
  - Tutorial: index.md
  - Guide:
      - choosing.md
      - samplers.md
      - decisions.md
      - validation.md
      - models.md
      - shipping.md
      - numeric-targets.md
      - multilabel.md
      - charts.md
  - Large data:
      - large-files.md
      - clusters.md
      - performance.md
  - Reference:
      - reference/frames.md
      - reference/columns.md
      - reference/model.md
      - reference/plot.md
      - reference/other.md
  - More:
      - migration.md
      - checking.md
      - architecture.md
