package dev.glovebox.cli.commands;

import dev.glovebox.api.Recovery;
import dev.glovebox.api.SandboxInfo;
import dev.glovebox.cli.terminal.Output;
import dev.glovebox.client.Sandbox;

/** Resumes a sandbox, and tells the user if that has lost anything. */
public final class Resumption {
    private Resumption() {}

    public static void resume(Sandbox sandbox) {
        if (!sandbox.resume()) {
            return;
        }
        SandboxInfo info = sandbox.info();
        Recovery recovery = info.recovery();
        if (recovery != null) {
            String how = recovery.filesFrom().equals(info.createdAt())
                    ? " before its first save, and has started afresh. Any change"
                    : ", and is back with " + recovery.describe() + ". Any later change";
            Output.note("Sandbox %s was lost%s is gone, except in volumes.".formatted(sandbox.id(), how));
        }
    }
}
