package dev.glovebox.mcp.protocol;

import com.networknt.schema.ExecutionConfig;
import com.networknt.schema.ExecutionContext;
import com.networknt.schema.Schema;
import com.networknt.schema.SchemaRegistry;
import com.networknt.schema.SchemaRegistryConfig;
import com.networknt.schema.SpecificationVersion;
import com.networknt.schema.regex.RegularExpression;
import dev.glovebox.api.support.Errors;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;
import tools.jackson.databind.JsonNode;

/** A JSON Schema for a tool's arguments. It may be untrusted, so it loads nothing and a check has a step limit. */
public final class ArgumentSchema {
    private static final int MAX_PROBLEMS = 5;
    private static final int MAX_ERRORS = 100;

    /** A pattern takes a step for each character that it reads. Larger arguments get more steps. */
    private static final long FREE_STEPS = 10_000_000;

    private static final long STEPS_PER_WEIGHT = 7;
    private static final long STEPS_PER_KEYWORD = 10;
    private static final long STEPS_PER_YIELD = 100_000;

    /** One keyword may compare large values, which steps do not measure. */
    private static final Duration MAX_TIME = Duration.ofSeconds(10);

    private static final ScopedValue<Check> CHECK = ScopedValue.newInstance();

    private final Schema schema;

    private ArgumentSchema(Schema schema) {
        this.schema = schema;
    }

    /** A server's schema. A pattern that only JavaScript can read is left for the server to check. */
    public static ArgumentSchema ofServer(JsonNode schema) {
        return compile(schema, pattern -> {
            try {
                return expression(pattern);
            } catch (PatternSyntaxException e) {
                return text -> true;
            }
        });
    }

    /** A schema that guards a grant. Every pattern in it must compile. */
    public static ArgumentSchema strict(JsonNode schema) {
        return compile(schema, ArgumentSchema::expression);
    }

    /** What is wrong with the arguments, in words for a model. */
    public Optional<String> problems(JsonNode arguments) {
        try {
            var check = new Check(schema.createExecutionContext().getExecutionConfig(), arguments);
            ScopedValue.where(CHECK, check).run(() -> schema.validate(check, arguments));
            List<String> problems = check.getErrors().stream()
                    .limit(MAX_PROBLEMS)
                    .map(error -> Messages.brief("arguments" + error.getInstanceLocation() + ": " + error.getMessage()))
                    .toList();
            return problems.isEmpty() ? Optional.empty() : Optional.of(String.join("; ", problems));
        } catch (RuntimeException | StackOverflowError e) {
            return Optional.of("they cannot be checked against the tool's schema (%s)".formatted(cause(e)));
        }
    }

    private static ArgumentSchema compile(JsonNode schema, Function<String, RegularExpression> patterns) {
        SchemaRegistry registry = SchemaRegistry.withDefaultDialect(
                SpecificationVersion.DRAFT_2020_12,
                builder -> builder.schemaLoader(loader -> loader.allow(address -> false))
                        .schemaRegistryConfig(SchemaRegistryConfig.builder()
                                .locale(Locale.ENGLISH)
                                .formatAssertionsEnabled(false)
                                .regularExpressionFactory(patterns::apply)
                                .build()));
        try {
            Schema compiled = registry.getSchema(schema);
            compiled.initializeValidators();
            return new ArgumentSchema(compiled);
        } catch (RuntimeException | StackOverflowError e) {
            throw Errors.invalid(e, "The schema cannot be used: " + cause(e));
        }
    }

    private static String cause(Throwable failure) {
        return failure instanceof StackOverflowError
                ? "it recurses too deeply"
                : Messages.brief(String.valueOf(failure.getMessage()));
    }

    private static RegularExpression expression(String pattern) {
        // In Java a closing $ also matches before a last line feed, which would let "docs\n" pass for "docs".
        boolean anchored = pattern.endsWith("$") && !pattern.endsWith("\\$");
        Pattern compiled = Pattern.compile(anchored ? pattern.substring(0, pattern.length() - 1) + "\\z" : pattern);
        return text -> compiled.matcher(new Metered(text, CHECK.get())).find();
    }

    /** One check of some arguments, whose time and memory stay in proportion to them. */
    private static final class Check extends ExecutionContext {
        private final long end = System.nanoTime() + MAX_TIME.toNanos();
        private final long most;
        private long steps;
        private long yielded;

        Check(ExecutionConfig config, JsonNode arguments) {
            super(config);
            most = FREE_STEPS + STEPS_PER_WEIGHT * McpJson.weight(arguments);
        }

        @Override
        public void evaluationPathAddLast(String keyword) {
            step(STEPS_PER_KEYWORD, true);
            super.evaluationPathAddLast(keyword);
        }

        /** Each branch of a schema has a list of its own, and fails as well by a few errors as by all. */
        @Override
        public void addError(com.networknt.schema.Error error) {
            if (getErrors().size() < MAX_ERRORS) {
                super.addError(error);
            }
        }

        void step(long count, boolean timed) {
            steps += count;
            boolean due = steps - yielded > STEPS_PER_YIELD;
            if (steps > most || ((timed || due) && System.nanoTime() - end > 0)) {
                throw new IllegalStateException("that takes too long");
            }
            if (due) {
                // Nothing else takes a virtual thread off its core.
                yielded = steps;
                LockSupport.parkNanos(1);
            }
        }
    }

    /** Text that ends a match which backtracks without end. */
    private record Metered(String text, Check check) implements CharSequence {
        @Override
        public char charAt(int index) {
            check.step(1, false);
            return text.charAt(index);
        }

        @Override
        public int length() {
            return text.length();
        }

        @Override
        public CharSequence subSequence(int start, int end) {
            return text.subSequence(start, end);
        }

        @Override
        public String toString() {
            return text;
        }
    }
}
