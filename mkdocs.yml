site_name: evoframe
strict: true
theme: {name: readthedocs, navigation_depth: 2}
extra_css: [site.css]
hooks: [docs/site_hooks.py]
exclude_docs: |
  *.py
  __pycache__/
validation: {omitted_files: warn, absolute_links: warn, unrecognized_links: warn, anchors: warn}
not_in_nav: examples/
nav:
  - index.md
  - Starting: [first-run.md, concepts.md, choosing.md, neat-python.md, examples/README.md]
  - Using: [running.md, pictures.md, tables.md, control.md, comparing.md, long-runs.md, gpu.md, shipping.md]
  - Extending: [algorithms.md, plugins.md, tutorial.md, architecture.md]
  - Figures: [speed.md, benchmarks.md, papers.md]
  - Reference: [api.md, reference.md, network-format.md, checkpoint-format.md, CHANGELOG.md]
