version: 1
description: opencode
package: opencode-ai@1.19.5
# The package only picks a binary, and npm would fetch up to four. This one runs on any CPU.
install: |
  binary=opencode-linux-x64-baseline$(ldd --version 2>&1 | grep -q musl && echo -musl || :)
  version=$(npm view "$package" version)
  npm install --global --loglevel=error "$binary@${version:?there is no such release}"
  ln -sf "/usr/local/lib/node_modules/$binary/bin/opencode" /usr/local/bin/opencode
  /usr/local/bin/opencode --version
env:
  OPENCODE_DISABLE_AUTOUPDATE: "1"
  OPENCODE_DISABLE_MODELS_FETCH: "1"
  OPENCODE_DISABLE_LSP_DOWNLOAD: "1"
  # Its own free models need no key, and would get the repository's code.
  OPENCODE_CONFIG_CONTENT: '{"share": "disabled", "disabled_providers": ["opencode"]}'
before: |
  mkdir -p ~/.config/opencode/node_modules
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
    # With this and the empty folder above, it does not fetch its library for plugins at each start. No plugin comes along.
    .config/opencode/package-lock.json:
      set: {packages: {"": {dependencies: {"@opencode-ai/plugin": "*"}}}}
    .config/opencode/tui.json:
      keep: [theme, keybinds, scroll_speed, diff_style]
