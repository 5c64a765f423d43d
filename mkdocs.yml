site_name: regretopt
site_description: Preference elicitation with proven bounds
strict: true
exclude_docs: |
  /hooks.py
  /pictures/draw.py
  __pycache__/
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [navigation.tabs, navigation.footer, content.code.copy]

markdown_extensions:
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

hooks:
  - docs/hooks.py

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            separate_signature: true
            merge_init_into_class: true
            members_order: source
            filters: ["!^_", "^__call__$"]

nav:
  - Home:
      - index.md
      - Overview and limits: overview.md
  - Tutorials:
      - A shop's spreadsheet: tutorials/shop.md
      - An optimisation model: tutorials/model.md
      - A configurator: tutorials/configurator.md
  - Guides:
      - Describe the options:
          - guides/drafting.md
          - guides/configurators.md
          - guides/optimisation.md
          - guides/libraries.md
          - guides/optimiser.md
      - Decide:
          - guides/interviews.md
          - guides/solving.md
          - guides/committees.md
          - guides/decision-report.md
          - guides/certificates.md
          - guides/simulation.md
      - Serve customers:
          - guides/page.md
          - guides/deployment.md
          - guides/assistants.md
          - guides/visibility.md
          - guides/report.md
      - Learn from data:
          - guides/past-orders.md
          - guides/learning.md
          - guides/surveys.md
          - guides/experiments.md
      - Extend and measure:
          - guides/extending.md
          - guides/benchmarking.md
  - How it works:
      - explanation/regret.md
      - explanation/guarantee.md
      - explanation/questions.md
      - explanation/bounds.md
      - explanation/spaces.md
      - explanation/orders.md
      - The mathematical programs:
          - models/README.md
          - models/weights.md
          - models/space.md
          - models/adversary.md
          - models/master.md
          - models/scenario.md
      - explanation/estimation.md
      - explanation/glossary.md
      - explanation/architecture.md
      - explanation/benchmarks.md
  - Reference:
      - reference/api.md
      - reference/settings.md
      - reference/commands.md
      - reference/terminal.md
      - reference/http.md
      - reference/instances.md
      - reference/tables.md
      - reference/cells.md
      - reference/orders.md
      - reference/formats.md
      - reference/certificate.md
      - reference/solvers.md
      - changelog.md
