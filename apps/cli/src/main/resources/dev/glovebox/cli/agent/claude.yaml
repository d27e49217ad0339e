version: 1
description: Claude Code
package: "@anthropic-ai/claude-code@2.1.358"
# The package only picks a binary, and an older npm would fetch one for each C library.
install: |
  binary=@anthropic-ai/claude-code-linux-x64$(ldd --version 2>&1 | grep -q musl && echo -musl || :)
  version=$(npm view "$package" version)
  npm install --global --loglevel=error "$binary@${version:?there is no such release}"
  ln -sf "/usr/local/lib/node_modules/$binary/claude" /usr/local/bin/claude
  /usr/local/bin/claude --version
env:
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1"
  CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: "1"
  DISABLE_AUTOUPDATER: "1"
  DISABLE_INSTALLATION_CHECKS: "1"
  IS_SANDBOX: "1"
# --continue fails where there is no conversation, and passes over those of unattended runs.
before: |
  if [ "$again" ]; then
    folder=~/.claude/projects/$(pwd -P | sed 's/[^a-zA-Z0-9]/-/g')
    for file in $(ls -t "$folder" 2>/dev/null | grep '[.]jsonl$'); do
      if grep -q '"type":"user"' "$folder/$file"; then set -- --resume "${file%.jsonl}" "$@"; break; fi
    done
  fi
interactive: exec /usr/local/bin/claude --dangerously-skip-permissions "$@"
unattended: exec /usr/local/bin/claude --dangerously-skip-permissions --print "$@" -- "$task"
models:
  - host: api.anthropic.com
    paths: [/v1/messages, /v1/messages/count_tokens, /v1/models, /v1/models/*]
    baseUrl: ANTHROPIC_BASE_URL
    keys:
      - {name: ANTHROPIC_API_KEY, header: X-Api-Key}
      - {name: CLAUDE_CODE_OAUTH_TOKEN, format: "Bearer {}"}
    gatewayKeys:
      - {name: ANTHROPIC_AUTH_TOKEN, format: "Bearer {}"}
settings:
  moved:
    .claude: $CLAUDE_CONFIG_DIR
  copy: [.claude/CLAUDE.md, .claude/rules, .claude/commands, .claude/agents, .claude/skills, .claude/output-styles,
         .claude/keybindings.json]
  filter:
    .claude/settings.json:
      keep: [model, effortLevel, alwaysThinkingEnabled, showThinkingSummaries, outputStyle, language, theme, editorMode,
             verbose, attribution, includeCoAuthoredBy, includeGitInstructions, respectGitignore, spinnerTipsEnabled,
             showTurnDuration, prefersReducedMotion, autoMemoryEnabled, permissions.deny]
      set:
        skipDangerousModePermissionPrompt: true
        skipWebFetchPreflight: true
    .claude.json:
      set:
        hasCompletedOnboarding: true
        projects: {/workspace: {hasTrustDialogAccepted: true, hasCompletedProjectOnboarding: true}}
        # The last 20 characters of the placeholder, for a stored key and for any other.
        customApiKeyResponses: {approved: [er-ANTHROPIC_API_KEY, AS_ANTHROPIC_API_KEY], rejected: []}
