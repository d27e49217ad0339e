package dev.glovebox.runtime.internal.diff;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.isolation.HeapMeter;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** A test's folder, in which GNU tar makes layers over the subfolder {@code image}, and git applies patches. */
record Layers(Path folder) {
    Diff diff(Path older, Path newer, String workdir, String... filters) {
        return new Diff(
                older,
                newer,
                new FolderFiles(folder.resolve("image")),
                workdir,
                List.of(filters),
                HeapMeter.unlimited());
    }

    /** The patch is also left in the file {@code patch}. */
    String patch(Diff diff, boolean withIgnored) throws IOException {
        var out = new ByteArrayOutputStream();
        diff.patch(withIgnored, out);
        Files.write(folder.resolve("patch"), out.toByteArray());
        return out.toString(StandardCharsets.UTF_8);
    }

    Path layer(String name, String script) throws Exception {
        sh("mkdir -p image %s; cd %1$s; (%s); ls -A | tar --owner=0 --group=0 -cf ../%1$s.tar -T -"
                .formatted(name, script));
        return folder.resolve(name + ".tar");
    }

    String sh(String script) throws Exception {
        var builder = new ProcessBuilder("bash", "-ec", "umask 022; " + script);
        builder.environment()
                .putAll(Map.of("HOME", folder.toString(), "XDG_CONFIG_HOME", "", "GIT_CONFIG_NOSYSTEM", "1"));
        Process shell =
                builder.directory(folder.toFile()).redirectErrorStream(true).start();
        String output = new String(shell.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        assertThat(shell.waitFor()).as(output).isZero();
        return output;
    }
}
