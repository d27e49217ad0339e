package dev.glovebox.cli.commands.agent;

import dev.glovebox.api.Command;
import dev.glovebox.api.CommandSpec;
import dev.glovebox.api.Exit;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.ProcessInfo;
import dev.glovebox.api.Replay;
import dev.glovebox.cli.git.Checkout;
import dev.glovebox.cli.terminal.AgentScreen;
import dev.glovebox.cli.terminal.Failure;
import dev.glovebox.cli.terminal.Output;
import dev.glovebox.cli.terminal.Signals;
import dev.glovebox.cli.terminal.Unattended;
import dev.glovebox.client.Glovebox;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;

/** Stays with agents until they end, and then brings their work home. Each method returns the command's exit code. */
record Supervisor(Glovebox glovebox, Checkout checkout, AgentOptions options) {
    private static final int SIGINT = 2;
    private static final int SIGKILL = 9;

    private record Running(AgentSandbox agent, int pid) {}

    int start(List<AgentSandbox> agents, CommandSpec command) throws IOException {
        if (options.task == null) {
            AgentSandbox agent = agents.getFirst();
            return finish(agent, screen(agent).start(command));
        }
        List<Running> all = new ArrayList<>();
        for (AgentSandbox agent : agents) {
            try {
                all.add(new Running(agent, agent.sandbox().start(command)));
            } catch (GloveboxException e) {
                Output.note("%1$s did not start: %2$s\n`glovebox agent --name %1$s --task ...` tries again."
                        .formatted(agent.name(), e.getMessage()));
            }
        }
        int code = all.isEmpty() ? 0 : stayOrLeave(all);
        return all.size() < agents.size() ? Failure.EXIT_CODE : code;
    }

    private int stayOrLeave(List<Running> all) throws IOException {
        List<String> names = all.stream().map(running -> running.agent.name()).toList();
        String name = names.size() == 1 ? names.getFirst() : "NAME";
        String where = String.join(", ", names);
        if (options.detach) {
            Output.line(String.join("\n", names));
            Output.note(
                    "Working in %s. `glovebox agent --name %s` follows it, and `glovebox fetch %2$s` brings its work home."
                            .formatted(where, name));
            return 0;
        }
        Output.note(
                "Working in %s. Ctrl-C stops the work. If this terminal closes it goes on, and `glovebox agent --name %s` follows it again."
                        .formatted(where, name));
        return follow(all);
    }

    int attach(AgentSandbox agent, ProcessInfo process) throws IOException {
        if (AgentSandbox.isOnTask(process)) {
            return follow(List.of(new Running(agent, process.pid())));
        }
        return finish(
                agent,
                process.exit() != null
                        ? Optional.of(process.exit())
                        : screen(agent).attach(process.pid()));
    }

    private AgentScreen screen(AgentSandbox agent) {
        return new AgentScreen(glovebox, agent.sandbox(), agent.name());
    }

    private int finish(AgentSandbox agent, Optional<Exit> exit) {
        return exit.map(ended -> new AgentEnding(glovebox, checkout, agent, Output::note).after(ended))
                .orElse(0);
    }

    /** Each agent's work comes home when that one ends, whatever becomes of the others. */
    private int follow(List<Running> all) throws IOException {
        var interrupts = new AtomicInteger();
        Signals.register("INT", () -> interrupt(all, interrupts.incrementAndGet()));
        try (var output = new Unattended(glovebox)) {
            List<Background<Integer>> followers = new ArrayList<>();
            for (Running running : all) {
                output.watch(running.agent.sandbox());
                followers.add(Background.start(() ->
                        follow(running, output, all.size() == 1 ? "" : running.agent.name() + " | ", interrupts)));
            }
            int code = 0;
            for (Background<Integer> follower : followers) {
                int own = follower.get();
                code = code == 0 ? own : code;
            }
            return code;
        }
    }

    private int follow(Running running, Unattended output, String prefix, AtomicInteger interrupts) {
        AgentSandbox agent = running.agent;
        Exit exit;
        try (Command command = agent.sandbox().attach(running.pid, Replay.ALL)) {
            exit = new Transcript(output, Output.STDOUT, prefix).copy(command);
        } catch (GloveboxException e) {
            output.note(
                    "%1$s: %2$s\n`glovebox agent --name %1$s` goes on, and `glovebox fetch %1$s` brings home what there is."
                            .formatted(agent.name(), e.getMessage()));
            return Failure.EXIT_CODE;
        }
        // An agent may take Ctrl-C calmly and exit with 0, though its task is not done.
        return new AgentEnding(glovebox, checkout, agent, output::note)
                .after(interrupts.get() > 0 ? Report.INTERRUPTED : exit);
    }

    /** The first Ctrl-C asks the agents to end, the second kills them, and the third leaves their work where it is. */
    private static void interrupt(List<Running> all, int times) {
        if (times > 2) {
            System.exit(Report.INTERRUPTED.code());
        }
        for (Running running : all) {
            try {
                running.agent.sandbox().signal(running.pid, times == 1 ? SIGINT : SIGKILL);
            } catch (GloveboxException _) {
                // It has ended, or its follower reports the same failure.
            }
        }
    }
}
