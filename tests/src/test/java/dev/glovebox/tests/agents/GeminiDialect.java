package dev.glovebox.tests.agents;

import static dev.glovebox.tests.agents.Dialect.json;

import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/** Google's generateContent, as Gemini CLI uses it. */
final class GeminiDialect implements Dialect {
    /** Satisfies each question that Gemini CLI asks in JSON: which model to use, and who speaks next. */
    private static final String VERDICT = """
            {"reasoning": "Scripted", "model_choice": "flash", "next_speaker": "user",
             "complexity_reasoning": "Scripted", "complexity_score": 1}""";

    @Override
    public boolean isTurn(JsonNode request) {
        return request.path("tools").toString().contains("\"run_shell_command\"");
    }

    @Override
    public List<String> results(JsonNode request) {
        return parts(request, "user", "functionResponse")
                .map(JsonNode::toString)
                .toList();
    }

    @Override
    public List<String> said(JsonNode request) {
        return parts(request, "model", "text").map(JsonNode::asString).toList();
    }

    @Override
    public List<JsonNode> answer(JsonNode request, Step step, String id) {
        boolean wantsJson =
                request.at("/generationConfig/responseMimeType").asString().equals("application/json");
        Object part = switch (step) {
            case Step.Shell(String command) -> call("run_shell_command", Map.of("command", command));
            case Step.Write(String path, String content) ->
                call("write_file", Map.of("file_path", path, "content", content));
            case Step.Say(String text) -> Map.of("text", wantsJson ? VERDICT : text);
        };
        return List.of(json("""
                {"candidates": [{"content": {"role": "model", "parts": [%s]}, "finishReason": "STOP"}],
                 "usageMetadata": {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2}}""", part));
    }

    private static Object call(String tool, Map<String, String> arguments) {
        return Map.of("functionCall", Map.of("name", tool, "args", arguments));
    }

    private static Stream<JsonNode> parts(JsonNode request, String role, String kind) {
        return request.path("contents")
                .valueStream()
                .filter(content -> content.path("role").asString().equals(role))
                .flatMap(content -> content.path("parts").valueStream())
                .filter(part -> part.has(kind))
                .map(part -> part.get(kind));
    }
}
