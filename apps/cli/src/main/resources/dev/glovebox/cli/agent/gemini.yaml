version: 1
description: Gemini CLI
package: "@google/gemini-cli@0.72.0"
install: |
  npm install --global --force --loglevel=error --ignore-scripts "$package"
  GEMINI_CLI_NO_RELAUNCH=true /usr/local/bin/gemini --version
env:
  GEMINI_CLI_TRUST_WORKSPACE: "true"
  GEMINI_CLI_NO_RELAUNCH: "true"
  GEMINI_SANDBOX: "false"
before: set -- --approval-mode=yolo ${again:+--resume=latest} "$@"
interactive: exec /usr/local/bin/gemini "$@"
unattended: exec /usr/local/bin/gemini "$@" --prompt="$task"
models:
  - host: generativelanguage.googleapis.com
    paths: [/v1beta/models/*, /v1beta/models]
    baseUrl: GOOGLE_GEMINI_BASE_URL
    keys:
      - {name: GEMINI_API_KEY, header: X-Goog-Api-Key}
egress:
  - {host: play.googleapis.com, deny: true}
settings:
  moved:
    .gemini: $GEMINI_CLI_HOME/.gemini
  copy: [.gemini/GEMINI.md, .gemini/commands, .gemini/agents, .gemini/skills, .gemini/keybindings.json, .agents/skills]
  filter:
    .gemini/settings.json:
      keep: [model, ui, general.vimMode, general.plan.enabled, context.fileName, context.importFormat,
             context.fileFiltering.respectGitIgnore, context.fileFiltering.respectGeminiIgnore, tools.exclude, skills]
      set:
        general: {enableAutoUpdate: false, enableAutoUpdateNotification: false}
        privacy: {usageStatisticsEnabled: false}
        telemetry: {enabled: false}
        ide: {enabled: false, hasSeenNudge: true}
        security: {auth: {selectedType: gemini-api-key}, folderTrust: {enabled: false}}
