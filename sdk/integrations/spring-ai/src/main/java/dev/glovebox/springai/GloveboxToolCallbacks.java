package dev.glovebox.springai;

import dev.glovebox.client.ModelTools;
import dev.glovebox.client.Sandbox;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.ai.tool.ToolCallback;
import org.springframework.ai.tool.ToolCallbackProvider;
import org.springframework.ai.tool.annotation.ToolParam;
import org.springframework.ai.tool.function.FunctionToolCallback;

/** One sandbox as tool callbacks. Pass it to a {@code ChatClient}'s {@code tools}. */
public final class GloveboxToolCallbacks implements ToolCallbackProvider {
    record RunCode(
            String code,

            @ToolParam(description = ModelTools.LANGUAGE, required = false) @Nullable
            String language) {}

    record RunCommand(String command) {}

    record ReadFile(String path) {}

    record WriteFile(String path, String content) {}

    private final ModelTools tools;

    /** The sandbox stays the caller's to remove. */
    public GloveboxToolCallbacks(Sandbox sandbox) {
        this(new ModelTools(sandbox));
    }

    /** For a timeout or a listener of your own. */
    public GloveboxToolCallbacks(ModelTools tools) {
        this.tools = tools;
    }

    @Override
    public ToolCallback[] getToolCallbacks() {
        return new ToolCallback[] {
            tool("run_code", ModelTools.RUN_CODE, RunCode.class, in -> tools.runCode(in.code(), in.language())),
            tool("run_command", ModelTools.RUN_COMMAND, RunCommand.class, in -> tools.runCommand(in.command())),
            tool("read_file", ModelTools.READ_FILE, ReadFile.class, in -> tools.readFile(in.path())),
            tool("write_file", ModelTools.WRITE_FILE, WriteFile.class, in -> tools.writeFile(in.path(), in.content()))
        };
    }

    private static <T> ToolCallback tool(String name, String description, Class<T> input, Function<T, String> run) {
        return FunctionToolCallback.builder(name, run)
                .description(description)
                .inputType(input)
                // The default would show the model each answer as a JSON string, escapes and all.
                .toolCallResultConverter((answer, type) -> String.valueOf(answer))
                .build();
    }
}
