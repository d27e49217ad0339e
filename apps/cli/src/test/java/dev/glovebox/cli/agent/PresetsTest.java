package dev.glovebox.cli.agent;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PresetsTest {
    private static final String MINE = """
            version: 1
            package: mine@1
            before: set -- ${again:+--continue} "$@"
            interactive: printf '[%s]' "$@"
            unattended: printf '[%s]' "$@" "$task"
            models:
              - {host: model.test, paths: [/v1/chat], keys: [{name: MY_KEY}]}
            """;

    @TempDir
    Path folder;

    @Test
    void theBuiltInOnesArePinnedAndTheirScriptsParse() throws Exception {
        List<Preset> all = new Presets(folder.resolve("none")).all();

        assertThat(all).extracting(Preset::name).containsExactly("claude", "codex", "gemini", "opencode");
        for (Preset preset : all) {
            assertThat(preset.install().packageName()).matches(".+@\\d+\\.\\d+\\.\\d+");
            for (String script : List.of(
                    preset.install().script(),
                    preset.command(null, false, List.of()).get(2),
                    preset.command("task", false, List.of()).get(2))) {
                assertThat(output(List.of("/bin/sh", "-n", "-c", script))).isEmpty();
            }
        }
    }

    @Test
    void aTaskAndArgumentsStayText() throws Exception {
        Files.writeString(folder.resolve("mine.yaml"), MINE);
        Preset mine = new Presets(folder).get("mine");
        String task = "--help $(echo no) `echo no` \"* '\nEND\n";

        assertThat(output(mine.command(task, false, List.of("a b", "$HOME")))).isEqualTo("[a b][$HOME][" + task + "]");
        assertThat(output(mine.command(null, true, List.of("x")))).isEqualTo("[--continue][x]");
    }

    @Test
    void aUsersFileChangesOnlyTheKeysThatItHas() throws IOException {
        Files.writeString(
                folder.resolve("Claude.YML"),
                "\uFEFF# newer\r\npackage: 'newer@2'\r\nenv: {IS_SANDBOX: 0, MORE: yes}\r\n");
        Files.writeString(folder.resolve("work.yaml"), "from: codex\ndescription: At work");
        Files.writeString(folder.resolve("notes.txt"), "not a preset");
        var presets = new Presets(folder);

        assertThat(presets.get("claude").install().packageName()).isEqualTo("newer@2");
        assertThat(presets.get("claude").env())
                .containsEntry("IS_SANDBOX", "0")
                .containsKeys("MORE", "DISABLE_AUTOUPDATER");
        assertThat(presets.get("work").models()).isEqualTo(presets.get("codex").models());
        assertThat(presets.all()).hasSize(5);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            version: 1      | version: 2                       | line 1: this Glovebox reads version 1
            package:        | pakage:                          | line 2: unknown key 'pakage'
            package: mine@1 | description: Mine                | needs the key 'package'
            package: mine@1 | from: claud                      | line 2: 'from' names a built-in
            [/v1/chat]      | []                               | line 7: a model needs
            version: 1      | settings: {copy: [../.ssh]}      | not a path below the home
            version: 1      | settings: {copy: [/etc/passwd]}  | not a path below the home
            version: 1      | settings: {filter: {a.ini: {}}}  | can be filtered
            """)
    void aMistakeNamesItsFileAndLeavesTheOthersUsable(String right, String wrong, String error) throws IOException {
        Files.writeString(folder.resolve("mine.yaml"), MINE.replace(right, wrong));

        assertThatThrownBy(() -> new Presets(folder).get("mine")).hasMessageContainingAll("mine.yaml", error);
        assertThat(new Presets(folder).get("claude").name()).isEqualTo("claude");
    }

    @Test
    void anUnknownNameGetsAdvice() {
        assertThatThrownBy(() -> new Presets(folder).get("cluade"))
                .hasMessageContainingAll("claude", folder.toString());
    }

    private static String output(List<String> argv) throws IOException {
        return new String(
                new ProcessBuilder(argv)
                        .redirectErrorStream(true)
                        .start()
                        .getInputStream()
                        .readAllBytes(),
                UTF_8);
    }
}
