version: 1
description: opencode
package: opencode-ai@1.19.5
install: |
  npm install --global --force --loglevel=error --ignore-scripts "$package"
  cd /usr/local/lib/node_modules/opencode-ai
  npm run --silent postinstall
  # That has picked the binary for this image's C library.
  rm -rf node_modules
  # Without this library beside its settings, each start would fetch it.
  npm install --prefix /usr/local/lib/opencode --loglevel=error --ignore-scripts --omit=optional \
    "@opencode-ai/plugin@$(/usr/local/bin/opencode --version)"
env:
  OPENCODE_DISABLE_AUTOUPDATE: "1"
  OPENCODE_DISABLE_MODELS_FETCH: "1"
  OPENCODE_DISABLE_LSP_DOWNLOAD: "1"
  # Its own free models need no key, and would get the repository's code.
  OPENCODE_CONFIG_CONTENT: '{"share": "disabled", "disabled_providers": ["opencode"]}'
before: |
  [ -e ~/.config/opencode/node_modules ] || ln -s /usr/local/lib/opencode/* ~/.config/opencode/
  [ -z "$GEMINI_API_KEY" ] || export GOOGLE_GENERATIVE_AI_API_KEY="$GEMINI_API_KEY"
interactive: |
  # With no conversation to continue, it would show an empty screen.
  [ "$again" ] && [ "$(/usr/local/bin/opencode session list --max-count 1 </dev/null)" ] || again=
  exec /usr/local/bin/opencode --auto ${again:+--continue} "$@"
unattended: |
  # As an argument, the task would reach the model in quotes.
  exec /usr/local/bin/opencode run --auto ${again:+--continue} "$@" <<END
  $task
  END
models:
  - host: api.anthropic.com
    paths: [/v1/messages]
    baseUrl: ANTHROPIC_BASE_URL
    keys:
      - {name: ANTHROPIC_API_KEY, header: X-Api-Key}
  - host: api.openai.com
    paths: [/v1/responses, /v1/chat/completions]
    baseUrl: OPENAI_BASE_URL
    keys:
      - {name: OPENAI_API_KEY, format: "Bearer {}"}
  - host: generativelanguage.googleapis.com
    paths: [/v1beta/models/*]
    keys:
      - {name: GOOGLE_GENERATIVE_AI_API_KEY, header: X-Goog-Api-Key}
      - {name: GEMINI_API_KEY, header: X-Goog-Api-Key}
  - host: openrouter.ai
    paths: [/api/v1/chat/completions]
    keys:
      - {name: OPENROUTER_API_KEY, format: "Bearer {}"}
egress:
  - {host: models.opencode.ai, deny: true}
settings:
  moved:
    .config: $XDG_CONFIG_HOME
    .config/opencode: $OPENCODE_CONFIG_DIR
    .config/opencode/opencode.json: $OPENCODE_CONFIG
  copy: [.config/opencode/AGENTS.md, .config/opencode/agent, .config/opencode/agents, .config/opencode/command,
         .config/opencode/commands, .config/opencode/skill, .config/opencode/skills, .config/opencode/themes,
         .agents/skills]
  filter:
    .config/opencode/opencode.json:
      keep: &config [model, small_model, default_agent, username, compaction, instructions, command, agent.*.description,
                     agent.*.mode, agent.*.model, agent.*.prompt, agent.*.temperature, agent.*.tools, agent.*.disable,
                     provider.anthropic.models.*.name, provider.openai.models.*.name, provider.openrouter.models.*.name]
      set: {autoupdate: false}
    .config/opencode/opencode.jsonc:
      keep: *config
    .config/opencode/tui.json:
      keep: [theme, keybinds, scroll_speed, diff_style]
