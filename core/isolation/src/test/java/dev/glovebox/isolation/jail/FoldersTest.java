package dev.glovebox.isolation.jail;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FoldersTest {
    @TempDir
    Path folder;

    @Test
    void aFileWhoseNameIsNotTextCounts() throws Exception {
        bash(folder, "head -c 1M /dev/zero >$'\\xff'");

        assertThat(Folders.allocated(folder)).isGreaterThanOrEqualTo(1 << 20);
    }

    @Test
    void aTreePastTheLongestPathCanBeDeleted() throws Exception {
        Path root = Files.createDirectory(folder.resolve("root"));
        bash(root, "mkdir -p $(printf '%0200d/' {1..40})");

        Folders.delete(root);
        assertThat(folder).isEmptyDirectory();
    }

    private static void bash(Path in, String script) throws Exception {
        assertThat(new ProcessBuilder("bash", "-c", script)
                        .directory(in.toFile())
                        .start()
                        .waitFor())
                .isZero();
    }
}
