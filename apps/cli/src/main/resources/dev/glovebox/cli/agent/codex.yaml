version: 1
description: Codex
package: "@openai/codex@0.177.3"
install: |
  npm install --global --force --loglevel=error --ignore-scripts "$package"
  /usr/local/bin/codex --version 2>/dev/null
before: |
  export CODEX_API_KEY="${CODEX_API_KEY:-$OPENAI_API_KEY}"
  # Few gateways and local models take a WebSocket, and Codex would try for seconds.
  [ -z "$GLOVEBOX_MODEL_UPSTREAM" ] || set -- --config model_providers.glovebox.supports_websockets=false "$@"
  [ "$again" ] && ls ~/.codex/sessions/*/*/*/* >/dev/null 2>&1 || again=
  set -- --dangerously-bypass-approvals-and-sandbox "$@"
interactive: exec /usr/local/bin/codex ${again:+resume --last --include-non-interactive} "$@"
unattended: |
  # A lone dash would stand for standard input.
  [ "$task" != - ] || task='- '
  exec /usr/local/bin/codex exec ${again:+resume --last} "$@" -- "$task"
models:
  - host: api.openai.com
    paths: [/v1/responses, /v1/responses/compact, /v1/models]
    baseUrl: OPENAI_BASE_URL
    keys:
      - {name: CODEX_API_KEY, format: "Bearer {}"}
      - {name: OPENAI_API_KEY, format: "Bearer {}"}
egress:
  - {host: chatgpt.com, deny: true}
  - {host: ab.chatgpt.com, deny: true}
  - {host: raw.githubusercontent.com, paths: [/openai/codex/main/announcement_tip.toml], deny: true}
settings:
  moved:
    .codex: $CODEX_HOME
  copy: [.codex/AGENTS.md, .codex/AGENTS.override.md, .codex/prompts, .codex/skills, .agents/skills]
  filter:
    .codex/config.toml:
      keep: [model, review_model, model_reasoning_effort, model_reasoning_summary, model_verbosity, personality,
             plan_mode_reasoning_effort, service_tier, developer_instructions, web_search, hide_agent_reasoning,
             show_raw_agent_reasoning, project_doc_max_bytes, project_doc_fallback_filenames, notice, tui.theme,
             tui.animations, tui.show_tooltips, tui.status_line, tui.keymap]
      set:
        check_for_update_on_startup: false
        # With the built-in provider it would ask for a sign-in, and send the key to a second host.
        model_provider: glovebox
        model_providers:
          glovebox: {name: OpenAI, base_url: "https://api.openai.com/v1", env_key: CODEX_API_KEY, supports_websockets: true}
        analytics: {enabled: false}
        feedback: {enabled: false}
        notice: {hide_full_access_warning: true}
        projects: {/workspace: {trust_level: trusted}}
        features:
          apps: false
          plugins: false
          remote_plugin: false
          api_key_model_discovery: false
          daemon_auto_start: false
          daemon_updates: false
