package dev.glovebox.bench;

import dev.glovebox.api.Command;
import dev.glovebox.api.CommandEvent;
import dev.glovebox.api.CommandSpec;
import dev.glovebox.api.Isolation;
import dev.glovebox.api.SandboxSpec;
import dev.glovebox.client.CommandResult;
import dev.glovebox.client.Glovebox;
import dev.glovebox.client.Sandbox;
import dev.glovebox.client.TemporarySandbox;

/** A daemon, used at one level. */
record Subject(Glovebox client, Isolation level) {
    static final CommandSpec TRUE = CommandSpec.of("true");

    SandboxSpec.Builder spec() {
        return SandboxSpec.builder().isolation(level);
    }

    TemporarySandbox create() {
        return create(spec());
    }

    TemporarySandbox create(SandboxSpec.Builder spec) {
        return client.sandboxes().createTemporary(spec.build(), System.err::println);
    }

    long pid() {
        return client.daemon().status().pid();
    }

    /** Most targets are set for gVisor alone. */
    Target onGvisor(Target target) {
        return level == Isolation.GVISOR ? target : Target.NONE;
    }

    static void awaitFirstOutput(Sandbox sandbox) {
        try (Command echo = sandbox.exec(CommandSpec.of("echo", "ready"))) {
            Row.require(echo.next() instanceof CommandEvent.Stdout, "echo printed nothing");
        }
    }

    /** Runs a script, which must succeed, and gives what it printed. */
    static String sh(Sandbox sandbox, String script) {
        CommandResult result = sandbox.run("sh", "-ec", script);
        Row.require(result.exit().code() == 0, script + " failed: " + result.stdout() + result.stderr());
        return result.stdout();
    }
}
