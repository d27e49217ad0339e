package dev.glovebox.langchain4j;

import dev.glovebox.client.ModelTools;
import dev.glovebox.client.Sandbox;
import dev.langchain4j.agent.tool.P;
import dev.langchain4j.agent.tool.Tool;
import org.jspecify.annotations.Nullable;

/** One sandbox as tools. Pass it to {@code AiServices.tools}. */
public final class GloveboxTools {
    private final ModelTools tools;

    /** The sandbox stays the caller's to remove. */
    public GloveboxTools(Sandbox sandbox) {
        this(new ModelTools(sandbox));
    }

    /** For a timeout or a listener of your own. */
    public GloveboxTools(ModelTools tools) {
        this.tools = tools;
    }

    /** See {@link ModelTools#runCode}. */
    @Tool(name = "run_code", value = ModelTools.RUN_CODE)
    public String runCode(String code, @P(value = ModelTools.LANGUAGE, required = false) @Nullable String language) {
        return tools.runCode(code, language);
    }

    /** See {@link ModelTools#runCommand}. */
    @Tool(name = "run_command", value = ModelTools.RUN_COMMAND)
    public String runCommand(String command) {
        return tools.runCommand(command);
    }

    /** See {@link ModelTools#readFile}. */
    @Tool(name = "read_file", value = ModelTools.READ_FILE)
    public String readFile(String path) {
        return tools.readFile(path);
    }

    /** See {@link ModelTools#writeFile}. */
    @Tool(name = "write_file", value = ModelTools.WRITE_FILE)
    public String writeFile(String path, String content) {
        return tools.writeFile(path, content);
    }
}
