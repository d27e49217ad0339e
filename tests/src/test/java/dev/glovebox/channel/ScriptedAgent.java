package dev.glovebox.channel;

import static dev.glovebox.channel.WireFormat.frame;

import dev.glovebox.api.Command;
import dev.glovebox.api.CommandEvent;
import dev.glovebox.api.CommandSpec;
import dev.glovebox.api.Duplex;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.Pipe;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;

/**
 * For fuzzing: an agent that starts a session well, answers the first call with given bytes, and breaks off. It is in this
 * package for the protocol's numbers. A script's first byte picks the call, and the rest are frames.
 */
public final class ScriptedAgent extends OutputStream implements Duplex {
    private static final int FIRST_CALL = 5;

    private final Pipe toHost = Pipe.open();
    private final ByteArrayOutputStream heard = new ByteArrayOutputStream();
    private final byte[] frames;
    private int handled = WireFormat.MAX_FRAME;

    private ScriptedAgent(byte[] frames) throws IOException {
        this.frames = frames;
    }

    /** One script for each kind of answer. */
    public static List<byte[]> samples() {
        Message file = new Entry(Entry.FILE | 0644, 1, 2, 0, Instant.EPOCH, "a/b", "", "", "")
                .toMessage()
                .text("user")
                .text("group");
        Message ok = new Message(WireFormat.OK);
        return List.of(
                script(0, file),
                script(1, file, ok),
                script(2, ok, new Message(WireFormat.BYTES).text("content"), ok),
                script(3, ok, file, ok),
                script(4, ok),
                script(
                        5,
                        new Message(WireFormat.OK).u32(7),
                        new Message(WireFormat.BYTES).text("out"),
                        new Message(WireFormat.EXIT).u8(0).u8(0)));
    }

    public static void play(byte[] script) throws IOException {
        if (script.length == 0) {
            return;
        }
        byte[] frames = Arrays.copyOfRange(script, 1, script.length);
        deliverDirectly(frames);
        var setup = new GuestSetup("box", List.of(), 0, 0, GuestSetup.Memory.LIVE, List.of());
        Guest guest = Guest.attach(new ScriptedAgent(frames), setup, (_, _, connection) -> connection.close());
        try {
            switch (Math.floorMod(script[0], 6)) {
                case 0 -> guest.files(null, null).stat("/");
                case 1 -> guest.files(null, null).list("/");
                case 2 -> drain(guest.files(null, null).read("/"));
                case 3 -> drain(guest.files(null, null).archive("/"));
                case 4 -> guest.processes();
                default -> {
                    try (Command command = guest.start(CommandSpec.of("true"))) {
                        while (!(command.next() instanceof CommandEvent.Ended)) {}
                    }
                }
            }
        } finally {
            guest.close(new GloveboxException(ErrorCode.GUEST_FAILED, "The script has ended."));
        }
    }

    /** The link's own thread takes any exception for a cut, which would hide a mistake. */
    private static void deliverDirectly(byte[] frames) {
        var streams = new Multiplexer((_, _, connection) -> connection.close());
        streams.open(false, Account.FREE, 0);
        streams.open(false, Account.FREE, 0);
        streams.link.lock.lock();
        try {
            for (ByteBuffer rest = ByteBuffer.wrap(frames); rest.remaining() > WireFormat.HEADER; ) {
                int type = Byte.toUnsignedInt(rest.get());
                int stream = rest.getInt();
                byte[] payload = new byte[Math.clamp(rest.getInt(), 0, rest.remaining() - 1)];
                rest.get(payload).get();
                streams.frame(type, stream, ByteBuffer.wrap(payload));
            }
        } catch (Violation e) {
            // The link may still refuse an earlier frame for another reason.
        } finally {
            streams.link.lock.unlock();
        }
    }

    private static void drain(InputStream content) throws IOException {
        try (content) {
            content.transferTo(OutputStream.nullOutputStream());
        }
    }

    private static byte[] script(int call, Message... records) {
        var script = new ByteArrayOutputStream();
        script.write(call);
        for (Message record : records) {
            script.writeBytes(frame(WireFormat.DATA, FIRST_CALL, record.toBytes()));
        }
        script.writeBytes(frame(WireFormat.END, FIRST_CALL, new byte[0]));
        return script.toByteArray();
    }

    @Override
    public void write(int octet) {
        heard.write(octet);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) {
        heard.write(bytes, offset, length);
    }

    @Override
    public void flush() throws IOException {
        ByteBuffer all = ByteBuffer.wrap(heard.toByteArray());
        for (; handled < all.limit(); handled += WireFormat.HEADER + all.getInt(handled + 5) + 1) {
            int stream = all.getInt(handled + 1);
            if (all.get(handled) == WireFormat.HELLO) {
                toHost.sink()
                        .write(ByteBuffer.allocate(WireFormat.NONCE + 13)
                                .put(all.slice(handled + WireFormat.HEADER, WireFormat.NONCE))
                                .putInt(WireFormat.VERSION)
                                .put((byte) 1)
                                .rewind());
            } else if (all.get(handled) == WireFormat.OPEN && stream < FIRST_CALL) {
                toHost.sink()
                        .write(ByteBuffer.wrap(frame(WireFormat.DATA, stream, new Message(WireFormat.OK).toBytes())));
            } else if (all.get(handled) == WireFormat.OPEN) {
                toHost.sink().write(ByteBuffer.wrap(frames));
                // The host keeps a session through a cut, so it takes a frame that is too large to end its wait.
                byte[] spoiler = new byte[WireFormat.MAX_FRAME + WireFormat.HEADER];
                Arrays.fill(spoiler, (byte) 0x7f);
                toHost.sink().write(ByteBuffer.wrap(spoiler));
            }
        }
    }

    @Override
    public InputStream input() {
        return Channels.newInputStream(toHost.source());
    }

    @Override
    public OutputStream output() {
        return this;
    }

    @Override
    public void close() {
        try (var _ = toHost.sink()) {
            toHost.source().close();
        } catch (IOException e) {
            throw new AssertionError(e);
        }
    }
}
