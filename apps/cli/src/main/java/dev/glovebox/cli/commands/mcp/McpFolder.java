package dev.glovebox.cli.commands.mcp;

import dev.glovebox.api.support.Errors;
import dev.glovebox.cli.archive.TarPacker;
import dev.glovebox.policy.mcp.Launch;
import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/**
 * The folder of a local server.
 *
 * @param entry the file to run, relative to the root
 * @param leftOut the manifest, whose edits should not count as new code, and Glovebox's own home
 */
record McpFolder(Path root, String entry, List<Path> leftOut) {
    private static final List<String> PROJECT_FILES = List.of("package.json", "pyproject.toml", "requirements.txt");

    /** How far above the file its project may start, as for {@code dist/src/index.js}. */
    private static final int DEEPEST = 3;

    static McpFolder of(String server, Launch.Local local, Path manifest, Path home) throws IOException {
        Path named = manifest.toAbsolutePath().resolveSibling(local.path());
        String module = local.module();
        if (module == null ? !Files.isRegularFile(named) : !hasModule(named, module)) {
            throw Errors.invalid(
                    "Server '%s': '%s' is not at %s. Paths are relative to the manifest.",
                    server, module == null ? local.path() : module, named);
        }
        Path file = named.toRealPath();
        Path root = module != null
                ? file
                : local.folder() != null
                        ? manifest.toAbsolutePath()
                                .resolveSibling(local.folder())
                                .toRealPath()
                        : project(file, manifest.toRealPath().resolveSibling(""));
        if (!file.startsWith(root)) {
            throw Errors.invalid("Server '%s': %s is not in its folder, %s.", server, file, root);
        }
        if (local.folder() == null && isTooWide(root)) {
            throw Errors.invalid(
                    "Server '%s': all of %s would be copied. Move the server into a folder of its own.", server, root);
        }
        return new McpFolder(
                root,
                root.relativize(file).toString().replace(File.separatorChar, '/'),
                List.of(manifest.toRealPath(), Files.exists(home) ? home.toRealPath() : home));
    }

    static boolean hasModule(Path folder, String module) {
        String path = module.replace('.', '/');
        return Stream.of(path + ".py", path + "/__main__.py")
                .flatMap(source -> Stream.of(source, "src/" + source))
                .anyMatch(source -> Files.isRegularFile(folder.resolve(source)));
    }

    /** The nearest folder that describes a project, without climbing past the manifest. Failing that, the file's own. */
    private static Path project(Path file, Path manifestFolder) {
        Path own = file.resolveSibling("");
        Path folder = own;
        for (int up = 0; up <= DEEPEST && folder != null && !isTooWide(folder); up++) {
            if (PROJECT_FILES.stream().map(folder::resolve).anyMatch(Files::isRegularFile)) {
                return folder;
            }
            folder = folder.equals(manifestFolder) ? null : folder.getParent();
        }
        return own;
    }

    private static boolean isTooWide(Path folder) {
        return folder.getParent() == null || folder.equals(Path.of(System.getProperty("user.home")));
    }

    /** Leaves out hidden files, which often hold tokens and histories. Inside {@code node_modules} they are code. */
    void pack(OutputStream out) throws IOException {
        TarPacker.packContent(root, path -> leftOut.contains(path) || isPrivate(root.relativize(path)), out);
    }

    private boolean isPrivate(Path relative) {
        String path = relative.toString().replace(File.separatorChar, '/');
        return String.valueOf(relative.getFileName()).matches("(?s)\\..*|__pycache__")
                && !("/" + path).contains("/node_modules/")
                && !(entry + "/").startsWith(path + "/");
    }
}
