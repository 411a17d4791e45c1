site_name: evosift
site_description: Find the few columns that predict an outcome, and the rule that links them.
theme:
  name: readthedocs
  highlightjs: false
use_directory_urls: false
markdown_extensions:
  - toc:
      permalink: true
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - index.md
  - install.md
  - Walk-throughs:
      - finding.md
      - selecting.md
      - genetics.md
      - imaging.md
  - Guides:
      - results.md
      - outcomes.md
      - trials.md
      - files.md
      - using.md
      - rules.md
  - Reference:
      - commands.md
      - api.md
      - limits.md
      - architecture.md
      - internals.md
  - Papers:
      - papers/dehaas.md
      - papers/huang.md
      - papers/sivakumar.md
  - Benchmarks:
      - benchmarks/overview.md
      - benchmarks/ordinary.md
      - benchmarks/designs.md
      - benchmarks/kinds.md
      - benchmarks/effects.md
      - benchmarks/reporting.md
      - benchmarks/rules.md
      - benchmarks/gametes.md
      - benchmarks/selector.md
      - benchmarks/genetics.md
      - benchmarks/cohorts.md
      - benchmarks/imaging.md
      - benchmarks/files.md
