package dev.glovebox.mcp.protocol;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glovebox.api.GloveboxException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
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
