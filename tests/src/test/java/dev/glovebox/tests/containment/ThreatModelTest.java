package dev.glovebox.tests.containment;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.contentOf;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("quick")
class ThreatModelTest {
    private static final Path ROOT = Path.of("..");

    @Test
    void everyTestThatItNamesExists() throws IOException {
        List<Path> sources = new ArrayList<>();
        for (String folder : List.of("sdk", "core", "apps", "tests/src")) {
            try (Stream<Path> files = Files.walk(ROOT.resolve(folder))) {
                files.forEach(sources::add);
            }
        }
        List<MatchResult> named = Pattern.compile("`(\\w+Test)#(\\w+)`")
                .matcher(Files.readString(ROOT.resolve("docs/security/threat-model.md")))
                .results()
                .toList();

        assertThat(named)
                .isNotEmpty()
                .allSatisfy(test -> assertThat(sources)
                        .filteredOn(source -> source.endsWith(test.group(1) + ".java"))
                        .withFailMessage("The threat model names %s, which does not exist.", test.group())
                        .anyMatch(source -> declares(source, test.group(2))));
    }

    private static boolean declares(Path source, String method) {
        return contentOf(source.toFile()).contains(" void " + method + "(");
    }
}
