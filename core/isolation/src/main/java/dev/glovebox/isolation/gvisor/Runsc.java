package dev.glovebox.isolation.gvisor;

import dev.glovebox.isolation.MachineSpec;
import dev.glovebox.isolation.jail.Jail;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** The command lines of runsc. Every machine has a state folder of its own, so all go by one name. */
final class Runsc {
    static final String PROGRAM = "/usr/bin/runsc";
    static final String CAPTURE = "/capture";

    private static final String STATE = "/state";
    private static final String NAME = "machine";

    private Runsc() {}

    static Path state(MachineSpec spec) {
        return spec.folder().resolve("state");
    }

    /** A jail from which runsc can reach this machine. */
    static Jail jail(MachineSpec spec) {
        return Jail.of(spec.assets().engine().path()).writable(state(spec), STATE);
    }

    /** The guest agent is passed as a descriptor, since a mount of it would cost each machine a file server. */
    static List<String> run() {
        return inShell(
                "exec \"$@\" 3<" + Bundle.AGENT,
                command("run", "--detach", "--exec-fd=3", "--bundle=" + Bundle.FOLDER));
    }

    static List<String> restore() {
        return command("restore", "--detach", "--image-path=" + CAPTURE, "--bundle=" + Bundle.FOLDER);
    }

    /** Boots gVisor's kernel, and restores into it once a line has come on the standard input. */
    static List<String> restoreOnCue() {
        String create = String.join(" ", command("create", "--bundle=" + Bundle.FOLDER));
        return inShell(create + " && read -r _ && exec \"$@\"", restore());
    }

    private static List<String> inShell(String script, List<String> arguments) {
        List<String> line = new ArrayList<>(List.of("/usr/bin/dash", "-c", "unset PWD; " + script, "-"));
        line.addAll(arguments);
        return line;
    }

    static List<String> checkpoint() {
        return command("checkpoint", "--leave-running", "--compression=none", "--image-path=" + CAPTURE);
    }

    private static List<String> command(String... words) {
        List<String> line = new ArrayList<>(List.of(
                PROGRAM, "--root=" + STATE, "--network=none", "--net-raw", "--overlay2=none", "--ignore-cgroups"));
        Collections.addAll(line, words);
        line.add(NAME);
        return line;
    }
}
