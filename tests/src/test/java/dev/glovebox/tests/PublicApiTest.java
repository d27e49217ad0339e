package dev.glovebox.tests;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.spi.ToolProvider;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Holds what other projects compile against to the text in {@code tests/api}, so that a change shows in review. */
@Tag("quick")
class PublicApiTest {
    private static final Pattern PUBLIC_TYPE =
            Pattern.compile("(?m)^(public [a-z -]*(?:class|interface) ([\\w.$]+).*) \\{\\n((?:  .*\\n)*)}");

    private static final Pattern OF_EVERY_OBJECT =
            Pattern.compile(" (toString\\(\\)|hashCode\\(\\)|equals\\(java.lang.Object\\));");

    /** Packages below these, such as {@code client.wire}, are public only for Glovebox's other modules. */
    @ParameterizedTest(name = "{0}")
    @CsvSource({
        "sdk/api, dev.glovebox.api",
        "sdk/client, dev.glovebox.client",
        "sdk/integrations/langchain4j, dev.glovebox.langchain4j",
        "sdk/integrations/spring-ai, dev.glovebox.springai",
        "core/runtime, dev.glovebox.runtime",
    })
    void isAsRecorded(String module, String packageName) throws IOException {
        Path record = Path.of("api", packageName + ".txt");
        String present = describe(Path.of("..", module, "target/classes", packageName.replace('.', '/')))
                .replaceAll("\\b(java\\.lang|%s)\\.(?=[A-Z])".formatted(Pattern.quote(packageName)), "");
        if (Boolean.getBoolean("glovebox.regenerate")) {
            Files.createDirectories(record.getParent());
            Files.writeString(record, present);
        }

        assertThat(record)
                .as("tests/%s; if the change is meant, run this test with -Dglovebox.regenerate=true", record)
                .hasContent(present);
    }

    private static String describe(Path classes) throws IOException {
        Map<String, String> types = new TreeMap<>();
        for (Matcher type = PUBLIC_TYPE.matcher(javap(classes)); type.find(); ) {
            String members = type.group(3)
                    .lines()
                    .filter(member -> !OF_EVERY_OBJECT.matcher(member).find())
                    .sorted()
                    .map(member -> member + "\n")
                    .collect(Collectors.joining());
            types.put(type.group(2), type.group(1) + "\n" + members);
        }
        assertThat(types).isNotEmpty();
        return types.entrySet().stream()
                .filter(type -> types.containsKey(type.getKey().replaceFirst("\\$.*", "")))
                .map(Map.Entry::getValue)
                .collect(Collectors.joining("\n"));
    }

    private static String javap(Path classes) throws IOException {
        List<String> arguments = new ArrayList<>(List.of("-protected", "-constants"));
        try (Stream<Path> files = Files.list(classes)) {
            files.map(Path::toString).filter(name -> name.endsWith(".class")).forEach(arguments::add);
        }
        var text = new StringWriter();
        var writer = new PrintWriter(text);
        int code = ToolProvider.findFirst("javap").orElseThrow().run(writer, writer, arguments.toArray(String[]::new));
        assertThat(code).as(text.toString()).isZero();
        return text.toString();
    }
}
