package dev.glovebox.langchain4j;

import dev.glovebox.api.Language;
import dev.glovebox.client.ModelTools;
import dev.glovebox.client.Sandbox;
import dev.langchain4j.code.CodeExecutionEngine;

/** Runs code in a sandbox, where variables last from call to call. The answer holds its output, value and error. */
public final class GloveboxCodeExecutionEngine implements CodeExecutionEngine {
    private final ModelTools tools;
    private final Language language;

    /** An engine for Python. The sandbox stays the caller's to remove. */
    public GloveboxCodeExecutionEngine(Sandbox sandbox) {
        this(new ModelTools(sandbox), Language.PYTHON);
    }

    /** An engine for any of the languages, with a timeout or a listener of your own. */
    public GloveboxCodeExecutionEngine(ModelTools tools, Language language) {
        this.tools = tools;
        this.language = language;
    }

    @Override
    public String execute(String code) {
        return tools.runCode(code, language.name());
    }
}
