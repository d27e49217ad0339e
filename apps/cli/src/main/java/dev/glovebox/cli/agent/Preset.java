package dev.glovebox.cli.agent;

import dev.glovebox.policy.RegistryKind;
import dev.glovebox.policy.Rule;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * How one coding agent is installed and started, and what it talks to.
 *
 * @param before a script that runs ahead of either of the next two, in the same shell
 * @param egress rules beside those of the models
 */
public record Preset(
        String name,
        String description,
        Install install,
        Map<String, String> env,
        String before,
        String interactive,
        String unattended,
        List<Model> models,
        List<Rule> egress,
        SettingsPlan settings) {

    /**
     * What goes into the image.
     *
     * @param packageName what the script finds in {@code $package}
     */
    public record Install(String packageName, String script, List<RegistryKind> registries) {}

    /**
     * The command that starts the agent. No shell reads the task or the arguments as code.
     *
     * @param task null for an interactive run
     * @param again whether to continue the last conversation, if there is one
     * @param extra further arguments for the program
     */
    public List<String> command(@Nullable String task, boolean again, List<String> extra) {
        String script = "again=$1 task=$2; shift 2\n" + before + "\n" + (task == null ? interactive : unattended);
        return Stream.concat(
                        Stream.of("/bin/sh", "-c", script, name, again ? "yes" : "", task == null ? "" : task),
                        extra.stream())
                .toList();
    }
}
