site_name: proxkit
site_description: Composite optimisation in Python, with certificates.
use_directory_urls: false  # so that the built pages open straight from the disk
theme:
  name: readthedocs
  highlightjs: false  # it would come from the network; Pygments colours the code instead
  navigation_depth: 2
extra_css: [manual.css]
hooks: [docs/hooks.py]
exclude_docs: |
  *.py
  __pycache__/
markdown_extensions:
  - codehilite: {guess_lang: false, noclasses: true}
  - toc: {permalink: true}
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - Start:
      - Overview: index.md
      - Tutorial: tutorial.md
      - Coming from another library: migration.md
      - Gallery: gallery.md
  - Using it:
      - Solving: solving.md
      - Choosing an algorithm: algorithms.md
      - Certificates: certificates.md
      - Plots and tables: plots.md
      - Estimators: estimators.md
      - Command line: command-line.md
  - Kinds of problem:
      - Named problems: problems.md
      - Splitting: splitting.md
      - Polytopes: polytopes.md
      - Calculus: calculus.md
      - PyTorch: torch.md
      - Large data: large-data.md
  - Extending it:
      - Writing plugins: contributing.md
      - Teaching: teaching.md
  - Reference:
      - API: api.md
      - Catalogue: catalogue.md
      - Performance: performance.md
