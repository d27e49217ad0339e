package dev.glovebox.tests.agents;

import static dev.glovebox.tests.agents.Dialect.json;

import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/** Anthropic's Messages, as Claude Code and opencode use them. The two name their tools differently. */
final class AnthropicDialect implements Dialect {
    @Override
    public boolean isTurn(JsonNode request) {
        return offers(request, "Bash") || offers(request, "bash");
    }

    @Override
    public List<String> results(JsonNode request) {
        return blocks(request, "user", "tool_result")
                .map(block -> block.path("content").toString())
                .toList();
    }

    @Override
    public List<String> said(JsonNode request) {
        return blocks(request, "assistant", "text")
                .map(block -> block.path("text").asString())
                .toList();
    }

    @Override
    public List<JsonNode> answer(JsonNode request, Step step, String id) {
        boolean claude = offers(request, "Bash");
        return switch (step) {
            case Step.Shell(String command) ->
                call(request, id, claude ? "Bash" : "bash", Map.of("command", command, "description", "Run a step"));
            case Step.Write(String path, String content) ->
                call(
                        request,
                        id,
                        claude ? "Write" : "write",
                        Map.of(claude ? "file_path" : "filePath", path, "content", content));
            case Step.Say(String text) ->
                message(
                        request,
                        id,
                        Map.of("type", "text", "text", ""),
                        Map.of("type", "text_delta", "text", text),
                        "end_turn");
        };
    }

    private static List<JsonNode> call(JsonNode request, String id, String tool, Map<String, String> input) {
        return message(
                request,
                id,
                Map.of("type", "tool_use", "id", "toolu_" + id, "name", tool, "input", Map.of()),
                Map.of("type", "input_json_delta", "partial_json", JSON.writeValueAsString(input)),
                "tool_use");
    }

    private static List<JsonNode> message(JsonNode request, String id, Object block, Object delta, String stop) {
        return List.of(
                json("""
                        {"type": "message_start", "message": {"id": %s, "type": "message", "role": "assistant",
                         "model": %s, "content": [], "usage": {"input_tokens": 1, "output_tokens": 1}}}""", "msg_" + id, request.path("model")),
                json("""
                        {"type": "content_block_start", "index": 0, "content_block": %s}""", block),
                json("""
                        {"type": "content_block_delta", "index": 0, "delta": %s}""", delta),
                json("""
                        {"type": "content_block_stop", "index": 0}"""),
                json("""
                        {"type": "message_delta", "delta": {"stop_reason": %s}, "usage": {"output_tokens": 1}}""", stop),
                json("""
                        {"type": "message_stop"}"""));
    }

    private static boolean offers(JsonNode request, String tool) {
        return request.path("tools")
                .valueStream()
                .anyMatch(offered -> offered.path("name").asString().equals(tool));
    }

    private static Stream<JsonNode> blocks(JsonNode request, String role, String type) {
        return request.path("messages")
                .valueStream()
                .filter(message -> message.path("role").asString().equals(role))
                .flatMap(message -> message.path("content").valueStream())
                .filter(block -> block.path("type").asString().equals(type));
    }
}
