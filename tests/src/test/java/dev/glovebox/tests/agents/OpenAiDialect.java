package dev.glovebox.tests.agents;

import static dev.glovebox.tests.agents.Dialect.json;
import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/** OpenAI's Responses, as Codex uses them. On a WebSocket, a request has only what is new since an earlier response. */
final class OpenAiDialect implements Dialect {
    private final Map<String, List<JsonNode>> conversations = new ConcurrentHashMap<>();

    @Override
    public boolean isTurn(JsonNode request) {
        // A request for a title offers the tools too, but wants its answer in a format.
        return generates(request) && !request.path("text").has("format");
    }

    @Override
    public List<String> results(JsonNode request) {
        return items(request)
                .filter(item -> item.path("type").asString().endsWith("_call_output"))
                .map(item -> item.path("output").toString())
                .toList();
    }

    @Override
    public List<String> said(JsonNode request) {
        return items(request)
                .filter(item -> item.path("role").asString().equals("assistant"))
                .flatMap(item -> item.path("content").valueStream())
                .map(part -> part.path("text").asString())
                .toList();
    }

    @Override
    public List<JsonNode> answer(JsonNode request, Step step, String id) {
        List<JsonNode> output = generates(request) ? List.of(item(step, id)) : List.of();
        String response = "resp_" + id;
        conversations.put(
                response, Stream.concat(items(request), output.stream()).toList());
        List<JsonNode> events = new ArrayList<>();
        events.add(json("""
                {"type": "response.created", "response": {"id": %s}}""", response));
        output.forEach(item -> events.add(json("""
                {"type": "response.output_item.done", "output_index": 0, "item": %s}""", item)));
        events.add(json("""
                {"type": "response.completed", "response": {"id": %s,
                 "usage": {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}}}""", response));
        return events;
    }

    private static JsonNode item(Step step, String id) {
        return switch (step) {
            case Step.Shell(String command) ->
                call(id, "exec_command", Map.of("cmd", command, "yield_time_ms", 30_000));
            case Step.Write(String path, String content) -> call(id, "apply_patch", patch(path, content));
            case Step.Say(String text) -> json("""
                        {"type": "message", "id": %s, "role": "assistant",
                         "content": [{"type": "output_text", "text": %s}]}""", "msg_" + id, text);
        };
    }

    /** Codex offers its tools as functions of JavaScript. */
    private static JsonNode call(String id, String tool, Object argument) {
        String code = "// @exec: {\"yield_time_ms\": 60000}\ntext(await tools.%s(%s))"
                .formatted(tool, JSON.writeValueAsString(argument));
        return json("""
                {"type": "custom_tool_call", "call_id": %s, "name": "exec", "input": %s}""", "call_" + id, code);
    }

    private static String patch(String path, String content) {
        return "*** Begin Patch\n*** Add File: %s\n%s*** End Patch\n"
                .formatted(path, content.lines().map(line -> "+" + line + "\n").collect(joining()));
    }

    /** Codex opens with a request that only warms the connection. */
    private static boolean generates(JsonNode request) {
        return request.path("generate").asBoolean(true);
    }

    private Stream<JsonNode> items(JsonNode request) {
        String previous = request.path("previous_response_id").asString("");
        return Stream.concat(
                conversations.getOrDefault(previous, List.of()).stream(),
                request.path("input").valueStream());
    }
}
