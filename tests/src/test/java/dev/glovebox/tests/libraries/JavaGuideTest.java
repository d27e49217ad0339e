package dev.glovebox.tests.libraries;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import dev.glovebox.api.CommandSpec;
import dev.glovebox.api.Isolation;
import dev.glovebox.client.CommandResult;
import dev.glovebox.client.TemporarySandbox;
import dev.glovebox.tests.harness.TestDaemon;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.io.TempDir;

/** Compiles the manual's Java for release 17 and runs it. Each snippet must print what its comments say. */
class JavaGuideTest {
    private static final Pattern SNIPPET = Pattern.compile("(?s)```java\n(.*?)```");
    private static final Pattern PRINTS = Pattern.compile("// prints (.*)");

    /** What the snippets take as given. A System of their own catches what they print. */
    private static final String FRAME = """
            import static java.nio.charset.StandardCharsets.UTF_8;
            import dev.glovebox.api.*;
            import dev.glovebox.client.*;
            import dev.glovebox.langchain4j.*;
            import dev.glovebox.springai.*;
            import dev.langchain4j.code.CodeExecutionEngine;
            import dev.langchain4j.service.AiServices;
            import java.io.*;
            import java.nio.file.*;
            import java.time.Duration;
            import java.util.*;
            import org.springframework.ai.chat.client.ChatClient;

            public record Snippets(
                    Printer System, String url, String key, Glovebox glovebox, SandboxSpec spec, Sandbox sandbox, Path folder,
                    dev.langchain4j.model.chat.ChatModel model, org.springframework.ai.chat.model.ChatModel chatModel) {
                public static class Printer {
                    final PrintStream out;
                    public Printer(PrintStream out) { this.out = out; }
                }
            """;

    private static final TestDaemon DAEMON = TestDaemon.shared();

    @TempDir
    static Path folder;

    private static TemporarySandbox sandbox;

    @BeforeAll
    static void start() {
        sandbox = DAEMON.fresh(TestDaemon.spec(Isolation.GVISOR).image("interpreter"));
    }

    @AfterAll
    static void remove() {
        sandbox.close();
    }

    @TestFactory
    Stream<DynamicTest> eachSnippetPrintsWhatItSays() throws Exception {
        String pages = Files.readString(Path.of("../docs/reference/java.md"))
                + Files.readString(Path.of("../docs/reference/interpreter.md"));
        List<String> snippets =
                SNIPPET.matcher(pages).results().map(found -> found.group(1)).toList();
        assertThat(snippets).isNotEmpty();
        compile(snippets);
        return IntStream.range(0, snippets.size()).mapToObj(index -> {
            String snippet = snippets.get(index);
            List<String> expected = PRINTS.matcher(snippet)
                    .results()
                    .map(found -> found.group(1))
                    .toList();
            return dynamicTest(
                    snippet.lines().findFirst().orElseThrow(),
                    () -> assertThat(run(index).lines()).isNotEmpty().containsExactlyElementsOf(expected));
        });
    }

    @Test
    void runBoundsWhatItCollects() {
        CommandResult result = sandbox.run(CommandSpec.of("echo", "abcdef"), 3);

        assertThat(result.stdout()).isEqualTo("abc");
        assertThat(result.truncated()).isTrue();
    }

    private static void compile(List<String> snippets) throws IOException {
        String methods = IntStream.range(0, snippets.size())
                .mapToObj(index ->
                        "public void snippet%d() throws Exception {\n%s}\n".formatted(index, snippets.get(index)))
                .collect(Collectors.joining());
        Path source = Files.writeString(folder.resolve("Snippets.java"), FRAME + methods + "}");
        var errors = new ByteArrayOutputStream();
        int code = ToolProvider.getSystemJavaCompiler()
                .run(
                        null,
                        null,
                        errors,
                        "--release",
                        "17",
                        "-proc:none",
                        "-Xlint:deprecation",
                        "-Werror",
                        source.toString());
        assertThat(code).as(errors.toString(UTF_8)).isZero();
    }

    private static String run(int index) throws Exception {
        var printed = new ByteArrayOutputStream();
        var script = new Script(new Script.Step("run_code", Map.of("code", "2 ** 100")));
        try (var loader =
                new URLClassLoader(new URL[] {folder.toUri().toURL()}, JavaGuideTest.class.getClassLoader())) {
            Class<?> type = loader.loadClass("Snippets");
            Object snippets = type.getConstructors()[0].newInstance(
                    loader.loadClass("Snippets$Printer")
                            .getConstructors()[0]
                            .newInstance(new PrintStream(printed, true, UTF_8)),
                    DAEMON.url(),
                    DAEMON.operatorToken(),
                    DAEMON.client(),
                    TestDaemon.spec(Isolation.GVISOR).build(),
                    sandbox,
                    folder,
                    script.forLangChain4j(),
                    script.forSpringAi());
            type.getMethod("snippet" + index).invoke(snippets);
        }
        return printed.toString(UTF_8);
    }
}
