site_name: ijby
site_dir: build/site
theme:
  name: readthedocs
  highlightjs: false
validation:
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: null
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            extensions: [docs/examples_as_code.py]
exclude_docs: "*.py"
nav:
  - index.md
  - Coming from:
      - coming-from-r.md
      - r-exports.md
      - coming-from-pandas.md
  - The language:
      - queries.md
      - joins.md
      - updates.md
      - combining.md
      - reshaping.md
      - types.md
      - functions.md
      - windows.md
      - text-and-time.md
  - Data:
      - files.md
      - python.md
      - on-disk.md
      - cluster.md
  - reference.md
  - Inside:
      - performance.md
      - architecture.md
      - format.md
