# `mkdocs serve` shows the manual, after `pip install ".[docs]"`. CI builds it with .ci/checks/site.
site_name: role-slu
site_description: Dialogue acts and next actions, from who said what and how long ago
use_directory_urls: false
watch: [role_slu, notebooks, README.md, CONTRIBUTING.md]

theme:
  name: material
  font: false
  features: [navigation.tabs, navigation.footer, content.code.copy, search.highlight]

hooks: [.ci/site/repository.py]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            allow_inspection: false  # so that building the site never imports TensorFlow
            docstring_section_style: list
            filters: ["!^_"]
            group_by_category: false
            members_order: source
            docstring_options: {returns_multiple_items: false, returns_named_value: false}
            separate_signature: true
            show_root_heading: true
            show_source: false

markdown_extensions:
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}  # as on GitHub

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - Tutorials:
      - tutorials/first-model.md
      - tutorials/notebooks.md
      - Notebooks:
          - repository/notebooks/1_train_and_evaluate.ipynb.md
          - repository/notebooks/2_inside_the_model.ipynb.md
          - repository/notebooks/3_export_and_serve.ipynb.md
          - repository/notebooks/4_your_own_model.ipynb.md
          - repository/notebooks/5_from_labels_to_a_figure.ipynb.md
          - repository/notebooks/6_labels_from_a_language_model.ipynb.md
  - Guides:
      - guides/transcripts.md
      - guides/labelling.md
      - guides/training.md
      - guides/evaluation.md
      - guides/accuracy.md
      - guides/counts.md
      - guides/recordings.md
      - guides/features.md
      - guides/papers.md
      - guides/own-layers.md
      - guides/serving.md
      - guides/spark.md
  - Explanation:
      - explanation/model.md
      - explanation/training.md
      - explanation/papers.md
      - explanation/intervals.md
      - explanation/privacy.md
      - explanation/architecture.md
  - Reference:
      - reference/glossary.md
      - reference/commands.md
      - reference/settings.md
      - reference/transcripts.md
      - reference/formats.md
      - reference/labelling.md
      - reference/training.md
      - reference/features.md
      - reference/evaluation.md
      - reference/counts.md
      - reference/recordings.md
      - reference/keras.md
      - reference/papers.md
      - reference/serving.md
      - reference/spark.md
      - reference/benchmarks.md
  - Python API:
      - reference/api/index.md
      - reference/api/tagger.md
      - reference/api/transcripts.md
      - reference/api/labelling.md
      - reference/api/scoring.md
      - reference/api/serving.md
      - reference/api/layers.md
  - Project:
      - Overview: repository/README.md
      - Contributing: repository/CONTRIBUTING.md
      - Changelog: repository/CHANGELOG.md
