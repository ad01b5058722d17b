# `nox -s docs` builds the site into dist/site, and checks it.
site_name: AgentPost
site_description: A post office for AI agents that are already running.
site_dir: dist/site
strict: true
hooks: [tests/docs/site_hooks.py]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # The site loads nothing from another host.
  icon:
    logo: material/email-outline
  features: [content.code.copy, navigation.footer, navigation.tabs, search.highlight]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
extra_css: [site.css]

markdown_extensions:
  - attr_list
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search:
      separator: '[\s\-.,:()`]+'
  - mkdocstrings:
      handlers:
        python:
          options:
            extensions: [tests/docs/declared_signatures.py]
            docstring_style: null
            filters: ["!^_"]
            group_by_category: false
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            signature_crossrefs: true
            line_length: 88

nav:
  - Start:
      - Overview: index.md
      - guides/quick-start.md
      - concepts.md
      - glossary.md
      - guides/install.md
      - guides/windows.md
  - Guides:
      - Coding agents:
          - guides/crew.md
          - guides/tasks.md
          - guides/locks.md
      - Python:
          - guides/python.md
          - guides/workers.md
          - guides/batches.md
          - guides/data.md
          - guides/embedding.md
          - guides/command-workers.md
          - guides/observability.md
      - The human:
          - guides/operator.md
          - guides/top.md
          - guides/console.md
          - guides/alerts.md
      - Mail:
          - guides/follow-through.md
          - guides/files.md
      - Other machines:
          - guides/anywhere.md
          - guides/hub.md
          - guides/relay.md
  - Hosts:
      - hosts/walkthrough.md
      - hosts/sessions.md
      - hosts/claude.md
      - hosts/codex.md
      - hosts/opencode.md
      - hosts/pi.md
      - hosts/copilot.md
      - hosts/gemini.md
      - hosts/antigravity.md
      - hosts/protocol.md
  - Reference:
      - reference/commands.md
      - Python API:  # tests/docs/site_hooks.py adds a page for each class and module.
          - Overview: reference/api.md
      - reference/mcp.md
      - reference/http.md
      - Rules:
          - reference/addresses.md
          - reference/mail.md
          - reference/serving.md
          - reference/tasks.md
          - reference/locks.md
          - reference/operator.md
          - reference/hub-clients.md
          - reference/relay.md
      - reference/errors.md
      - reference/telemetry.md
      - reference/office.md
      - reference/security.md
      - reference/secrets.md
      - reference/protocol.md
  - Project:
      - project/architecture.md
      - project/performance.md
      - project/reliability.md
      - project/compatibility.md
      - project/changelog.md
