package dev.glovebox.runtime.fake;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.glovebox.api.Exit;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;

/** The guest agent's answers about commands. Each method gives the last record of its answer. */
final class CommandRequests {
    private static final int REPLAY_KEPT = 1;
    private static final int REPLAY_NEW = 2;

    private final FakeGuest guest;
    private final AgentStream stream;

    CommandRequests(FakeGuest guest, AgentStream stream) {
        this.guest = guest;
        this.stream = stream;
    }

    AgentRecord start(HostRecord request) throws IOException, InterruptedException {
        guest.host().hooks().reach(Operation.EXEC);
        boolean stdin = request.flag();
        // Whether it has a terminal, is detached and has a timeout, and the terminal's size.
        request.skip(3 + 8);
        String user = request.text();
        String workdir = request.text();
        List<String> argv = request.texts();
        Map<String, String> env = request.texts().stream()
                .map(variable -> variable.split("=", 2))
                .collect(Collectors.toMap(pair -> pair[0], pair -> pair[1]));
        var launch = new FakeProcess.Launch(
                argv, env, user, workdir, stdin, guest.host().clock().instant());
        return follow(guest.start(launch, !request.flag()), 0);
    }

    AgentRecord attach(HostRecord request) throws IOException, InterruptedException {
        FakeProcess process = guest.process(request.u32());
        FakeProcess.Saved now = process.save();
        int replay = request.u8();
        if (replay != REPLAY_KEPT) {
            return follow(process, replay == REPLAY_NEW ? now.output().size() : 0);
        }
        stream.send(AgentRecord.ok().u32(process.pid()));
        for (FakeProcess.Chunk chunk : now.output()) {
            send(chunk);
        }
        return now.exit() == null ? new AgentRecord(Wire.IDLE) : new AgentRecord(Wire.EXIT).exit(now.exit());
    }

    AgentRecord list() throws IOException {
        guest.host().hooks().reach(Operation.PROCESSES);
        for (FakeProcess process : guest.processes()) {
            FakeProcess.Saved now = process.save();
            AgentRecord entry = new AgentRecord(Wire.ENTRY)
                    .u32(now.pid())
                    .time(now.launch().at())
                    .flag(now.exit() != null)
                    .exit(Objects.requireNonNullElse(now.exit(), new Exit(0, Exit.Reason.EXITED)))
                    .text(process.user());
            process.argv().forEach(entry::text);
            stream.send(entry);
        }
        return AgentRecord.ok();
    }

    private AgentRecord follow(FakeProcess process, int first) throws IOException, InterruptedException {
        Thread.startVirtualThread(() -> feed(process.stdinPipe()));
        stream.send(AgentRecord.ok().u32(process.pid()));
        for (int index = first; ; index++) {
            FakeProcess.Chunk chunk = process.awaitChunk(index);
            if (chunk == null) {
                return new AgentRecord(Wire.EXIT).exit(process.save().exit());
            }
            send(chunk);
        }
    }

    private void send(FakeProcess.Chunk chunk) throws IOException {
        stream.send(new AgentRecord(chunk.tag()).bytes(chunk.bytes().getBytes(ISO_8859_1)));
    }

    private void feed(Pipe stdin) {
        byte[] buffer = new byte[Wire.MAX_PAYLOAD];
        try {
            for (int count; (count = stream.input().read(buffer)) >= 0; ) {
                stdin.add(Arrays.copyOf(buffer, count));
            }
            stdin.end();
        } catch (IOException e) {
            // A reader that goes away leaves the command's input open.
        }
    }
}
