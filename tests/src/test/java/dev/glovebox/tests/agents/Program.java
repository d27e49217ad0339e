package dev.glovebox.tests.agents;

import java.util.List;

/**
 * What the tests know of a real coding agent. It is written here again, so that a wrong preset fails them.
 *
 * @param variable where a user keeps the key on the host
 * @param header the header in which the model must get the key, after {@code scheme}
 * @param prompt what its screen shows once it takes a task
 * @param refusals the requests that no setting stops it from trying, as patterns
 */
record Program(String preset, String variable, String header, String scheme, String prompt, List<String> refusals) {
    private static final List<String> ACCOUNT_SETTINGS = List.of(".*/api/claude_code/(settings|policy_limits)");

    static final Program CLAUDE =
            new Program("claude", "ANTHROPIC_API_KEY", "x-api-key", "", "bypass permissions on", ACCOUNT_SETTINGS);
    static final Program CLAUDE_SUBSCRIPTION = new Program(
            "claude", "CLAUDE_CODE_OAUTH_TOKEN", "Authorization", "Bearer ", "bypass permissions on", ACCOUNT_SETTINGS);
    static final Program CODEX = new Program(
            "codex", "OPENAI_API_KEY", "Authorization", "Bearer ", "· /workspace", List.of(".*/announcement_tip.toml"));
    static final Program GEMINI =
            new Program("gemini", "GEMINI_API_KEY", "x-goog-api-key", "", "Type your message", List.of());
    static final Program OPENCODE =
            new Program("opencode", "ANTHROPIC_API_KEY", "x-api-key", "", "Ask anything", List.of());

    @Override
    public String toString() {
        return preset;
    }
}
