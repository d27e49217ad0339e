package dev.glovebox.cli.commands.agent;

import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.SandboxInfo;
import dev.glovebox.api.SandboxState;
import dev.glovebox.api.support.AgentLabels;
import dev.glovebox.api.support.Errors;
import dev.glovebox.cli.agent.HostKeys;
import dev.glovebox.cli.git.Checkout;
import dev.glovebox.cli.git.WorkReturn;
import dev.glovebox.client.Glovebox;
import dev.glovebox.client.Sandbox;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;

/** Removes sandboxes. The daemon refuses an agent's, since only this side can tell whether its work has come home. */
public record Removal(Glovebox glovebox, boolean force) {
    public void remove(Sandbox sandbox) {
        SandboxInfo info = sandbox.info();
        if (!info.labels().containsKey(AgentLabels.PRESET)) {
            sandbox.remove();
            return;
        }
        AgentSandbox agent = AgentSandbox.of(glovebox, info);
        if (!force) {
            requireHome(info, agent);
        }
        agent.sandbox().discard();
        try {
            HostKeys.removeUnused(glovebox);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void requireHome(SandboxInfo info, AgentSandbox agent) {
        String problem;
        try {
            if (info.state() == SandboxState.RUNNING
                    && agent.unreported().filter(it -> it.exit() == null).isPresent()) {
                problem =
                        "The agent in %s is still at work. `glovebox agent --name %1$s` attaches, so that you can end it."
                                .formatted(agent.name());
            } else if (!WorkReturn.isHome(
                    glovebox, info, Checkout.find(agent.origin().orElse(Path.of(""))))) {
                problem = "%s holds work that has not come home.".formatted(agent.name());
            } else {
                return;
            }
        } catch (GloveboxException | IOException e) {
            problem = "Glovebox cannot tell whether the work in %s has come home. %s"
                    .formatted(agent.name(), e.getMessage());
        }
        throw Errors.conflict("%s\nBring it with `glovebox fetch %s`, or give it up with `glovebox rm --force %2$s`."
                .formatted(problem, agent.name()));
    }
}
