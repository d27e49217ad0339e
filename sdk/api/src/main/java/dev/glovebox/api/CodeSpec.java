package dev.glovebox.api;

import java.time.Duration;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A cell of code to run. With neither a language nor a context, it runs in Python's default context.
 *
 * @param language runs it in this language's default context
 * @param context runs it in the context with this id
 * @param env variables that are set for this cell alone
 * @param timeout when to interrupt it, counting any wait for earlier cells
 */
public record CodeSpec(
        String code,
        @Nullable Language language,
        @Nullable String context,
        Map<String, String> env,
        @Nullable Duration timeout) {

    public CodeSpec {
        if (language != null && context != null) {
            throw new GloveboxException(
                    ErrorCode.INVALID_ARGUMENT, "A context has a language of its own. Name one of the two, not both.");
        }
        env = env == null ? Map.of() : Map.copyOf(env);
    }

    /** Code for Python's default context. */
    public static CodeSpec of(String code) {
        return new CodeSpec(code, null, null, Map.of(), null);
    }

    /** Code for a language's default context. */
    public static CodeSpec of(Language language, String code) {
        return new CodeSpec(code, language, null, Map.of(), null);
    }

    /** Code for a context. */
    public static CodeSpec of(CodeContext context, String code) {
        return new CodeSpec(code, null, context.id(), Map.of(), null);
    }

    public CodeSpec withEnv(Map<String, String> value) {
        return new CodeSpec(code, language, context, value, timeout);
    }

    public CodeSpec withTimeout(@Nullable Duration value) {
        return new CodeSpec(code, language, context, env, value);
    }
}
