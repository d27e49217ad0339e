package dev.glovebox.mcp.protocol;

import static dev.glovebox.runtime.fake.Checks.eventually;
import static dev.glovebox.runtime.fake.Checks.inBackground;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glovebox.api.GloveboxException;
import dev.glovebox.policy.mcp.Manifest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.node.ObjectNode;

class ArgumentSchemaTest {
    @ParameterizedTest
    @ValueSource(strings = {"http://json-schema.org/draft-07/schema#", "https://json-schema.org/draft/2020-12/schema"})
    void checksBothDialectsAndTheirInnerReferences(String dialect) {
        ArgumentSchema schema = ArgumentSchema.ofServer(json(
                "{'$schema': '%s', 'properties': {'n': {'$ref': '#/definitions/n'}}, 'definitions': {'n': {'type': 'integer'}}}"
                        .formatted(dialect)));

        assertThat(schema.problems(json("{'n': 1}"))).isEmpty();
        assertThat(schema.problems(json("{'n': 'one'}")).orElseThrow()).contains("/n", "integer");
    }

    @Test
    void loadsNothingThatASchemaPointsTo(@TempDir Path folder) throws IOException {
        Path file = Files.writeString(folder.resolve("anything.json"), "{}");

        for (String address : List.of(file.toUri().toString(), "classpath:dev/glovebox/mcp/own/tools.json")) {
            assertThatThrownBy(() -> ArgumentSchema.ofServer(json("{'$ref': '%s'}".formatted(address))))
                    .hasMessageContaining("cannot be used");
        }
    }

    @Test
    void givesUpOnAPatternThatNeverEnds() {
        ArgumentSchema schema = ArgumentSchema.ofServer(json("{'properties': {'a': {'pattern': '^(.*a){40}$'}}}"));

        assertThat(schema.problems(json("{'a': '%s!'}".formatted("a".repeat(60))))
                        .orElseThrow())
                .contains("takes too long");
    }

    @Test
    void givesUpOnReferencesThatMultiply() {
        String levels = IntStream.range(0, 40)
                .mapToObj(n ->
                        "'d%d': {'allOf': [{'$ref': '#/$defs/d%d'}, {'$ref': '#/$defs/d%2$d'}]}".formatted(n, n + 1))
                .collect(Collectors.joining(", "));
        String schema = "{'$ref': '#/$defs/d0', '$defs': {%s, 'd40': {'type': 'object'}}}".formatted(levels);

        var problems = inBackground(() -> ArgumentSchema.ofServer(json(schema)).problems(json("{}")));

        eventually(() -> assertThat(problems).isDone());
        assertThat(problems.join().orElseThrow()).contains("takes too long");
    }

    @Test
    void aLongListIsJudgedRightThoughFewOfItsErrorsAreKept() {
        ArgumentSchema schema = ArgumentSchema.ofServer(json(
                "{'properties': {'a': {'anyOf': [{'items': {'type': 'string'}}, {'items': {'type': 'integer'}}]}}}"));

        assertThat(schema.problems(json("{'a': [%s0]}".formatted("0,".repeat(5000)))))
                .isEmpty();
        assertThat(schema.problems(json("{'a': [%snull]}".formatted("0,".repeat(5000)))))
                .isPresent();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"{pattern: '^main$'}", "{const: main}", "{enum: [main, 7]}", "{not: {not: {maxLength: 4}}}"})
    void aListIsNoWayAroundANot(String refused) {
        String manifest = "name: s\nserver: {oci: x}\ntools: {t: {args: {a: {not: %s}}}}".formatted(refused);
        ArgumentSchema schema =
                ArgumentSchema.strict(Manifest.parse(manifest).tools().get("t").arguments());

        assertThat(schema.problems(json("{'a': 'topic'}"))).isEmpty();
        assertThat(schema.problems(json("{'a': 'main'}"))).isPresent();
        assertThat(schema.problems(json("{'a': ['main']}"))).isPresent();
    }

    @Test
    void aGuardsPatternIsExact() {
        assertThat(ArgumentSchema.strict(json("{'properties': {'a': {'pattern': '^docs$'}}}"))
                        .problems(json("{'a': 'docs\\n'}")))
                .isPresent();
        assertThatThrownBy(() -> ArgumentSchema.strict(json("{'pattern': '['}")))
                .isInstanceOf(GloveboxException.class);
        assertThat(ArgumentSchema.ofServer(json("{'properties': {'a': {'pattern': '[^]'}}}"))
                        .problems(json("{'a': 'x'}")))
                .isEmpty();
    }

    static ObjectNode json(String text) {
        return McpJson.parse(text.replace('\'', '"').getBytes(UTF_8));
    }
}
