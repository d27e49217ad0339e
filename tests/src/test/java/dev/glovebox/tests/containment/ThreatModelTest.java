package dev.glovebox.tests.containment;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.contentOf;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Holds the threat model to its evidence: each barrier names tests, and {@code scripts/test} runs them. */
@Tag("quick")
class ThreatModelTest {
    private static final Path ROOT = Path.of("..");
    private static final String PAGE =
            contentOf(ROOT.resolve("docs/security/threat-model.md").toFile());
    private static final Pattern TEST_NAME = Pattern.compile("`(\\w+Test)#(\\w+)`");
    private static final Pattern LEFT_OUT = Pattern.compile("@(Disabled|Enabled)|Assumptions");

    @Test
    void everyBarrierNamesATest() {
        assertThat(PAGE.lines().filter(row -> row.matches("\\| \\d\\. .*")))
                .hasSize(5)
                .allSatisfy(row -> assertThat(row).containsPattern(TEST_NAME));
    }

    @Test
    void everyTestThatItNamesIsRun() throws IOException {
        List<Path> sources = new ArrayList<>();
        for (String folder : List.of("sdk", "core", "apps", "tests/src")) {
            try (Stream<Path> files = Files.walk(ROOT.resolve(folder))) {
                files.forEach(sources::add);
            }
        }

        assertThat(TEST_NAME.matcher(PAGE).results())
                .isNotEmpty()
                .allSatisfy(test -> assertThat(sources)
                        .filteredOn(source -> source.endsWith(test.group(1) + ".java"))
                        .as("The threat model names %s, which scripts/test must run", test.group())
                        .anyMatch(source -> runs(contentOf(source.toFile()), test.group(2))));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "@Test void other() {}",
                "@Test void other() {}\n\n void held() {}",
                "@Disabled class A {\n\n @Test void held() {}",
                "@EnabledOnOs(MAC) @Test void held() {}"
            })
    void aMethodThatIsMissingOrNotRunIsNoEvidence(String source) {
        assertThat(runs(source, "held")).isFalse();
    }

    /** A blank line parts one method and its annotations from the next. */
    private static boolean runs(String source, String method) {
        String test = "(?s)@(Test|ParameterizedTest|OnEachLevel)\\b((?!\\n\\n).)* void " + method + "\\(";
        return Pattern.compile(test).matcher(source).find()
                && !LEFT_OUT.matcher(source).find();
    }
}
