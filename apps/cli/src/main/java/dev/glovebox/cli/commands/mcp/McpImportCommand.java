package dev.glovebox.cli.commands.mcp;

import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.SafeText;
import dev.glovebox.api.SecretInfo;
import dev.glovebox.api.support.Errors;
import dev.glovebox.cli.commands.Subcommand;
import dev.glovebox.cli.terminal.Failure;
import dev.glovebox.cli.terminal.Output;
import dev.glovebox.policy.mcp.ClientConfig;
import dev.glovebox.policy.mcp.Manifest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "import",
        description =
                "Draft manifests from a client's configuration, move its tokens into secrets, and print a new one.")
final class McpImportCommand extends Subcommand implements ClientConfig.Host {
    @Parameters(
            paramLabel = "CONFIG",
            description = "A file of Claude Desktop, Claude Code, Cursor or VS Code. It is only read.")
    Path file = Path.of("");

    @Option(names = "--out", paramLabel = "DIR", description = "Where to write the manifests. Default: here.")
    Path out = Path.of("");

    @Override
    protected void run() throws IOException {
        ClientConfig config = ClientConfig.parse(McpAddCommand.read(file, ClientConfig.MAX_SIZE));
        List<ClientConfig.Entry> entries = config.draft(this, Set.of());
        if (entries.stream()
                .anyMatch(entry -> entry instanceof ClientConfig.Entry.Drafted it
                        && !it.secrets().isEmpty())) {
            entries = config.draft(
                    this,
                    glovebox().secrets().list().stream().map(SecretInfo::name).collect(Collectors.toSet()));
        }
        List<String> imported = new ArrayList<>();

        for (ClientConfig.Entry entry : entries) {
            switch (entry) {
                case ClientConfig.Entry.Skipped(String message) -> Output.note(message);
                case ClientConfig.Entry.Refused(String message) -> exitWith(Failure.report(Errors.invalid(message)));
                case ClientConfig.Entry.Drafted drafted -> {
                    try {
                        save(drafted);
                        imported.add(drafted.name());
                    } catch (GloveboxException e) {
                        exitWith(Failure.report(e));
                    }
                }
            }
        }
        if (!imported.isEmpty()) {
            Output.note(
                    "Review each manifest and run `glovebox mcp add` on it. Then put these entries in your client's file, in place of the old ones.");
            Map<String, String> env =
                    System.getenv("GLOVEBOX_HOME") == null ? Map.of() : Map.of("GLOVEBOX_HOME", home().toString());
            Output.line(config.pointingAt(System.getProperty("glovebox.launcher", "glovebox"), env, imported));
        }
    }

    private void save(ClientConfig.Entry.Drafted drafted) throws IOException {
        Manifest.parse(drafted.manifest());
        Path manifest = out.resolve(drafted.name() + ".yaml");
        if (Files.exists(manifest, LinkOption.NOFOLLOW_LINKS)) {
            Output.note("Server '%s': %s is there already, and is kept. Remove it to draft it anew."
                    .formatted(drafted.name(), manifest));
            return;
        }
        Files.createDirectories(out.toAbsolutePath());
        drafted.secrets().forEach((name, value) -> {
            glovebox().secrets().set(name, value);
            Output.note("Server '%s': stored the secret %s.".formatted(drafted.name(), name));
        });
        Files.writeString(manifest, drafted.manifest(), StandardOpenOption.CREATE_NEW);
        Output.note("Server '%s': drafted %s.".formatted(drafted.name(), manifest));
        drafted.notes().forEach(note -> Output.note("  " + SafeText.line(note)));
    }

    @Override
    public String resolve(@Nullable String cwd, String path) {
        Path folder = file.toAbsolutePath().resolveSibling("");
        // An editor keeps the file one level down in the project that it is for.
        Path project = folder.endsWith(".vscode") || folder.endsWith(".cursor") ? folder.resolveSibling("") : folder;
        UnaryOperator<String> expand = text -> text.replace("${workspaceFolder}", project.toString())
                .replace("${userHome}", System.getProperty("user.home"));
        try {
            return project.resolve(cwd == null ? "" : expand.apply(cwd))
                    .resolve(expand.apply(path))
                    .normalize()
                    .toString();
        } catch (InvalidPathException e) {
            throw Errors.invalid("'%s' is not a path.", SafeText.line(e.getInput()));
        }
    }

    @Override
    public boolean hasModule(String folder, String module) {
        return McpFolder.hasModule(Path.of(folder), module);
    }
}
