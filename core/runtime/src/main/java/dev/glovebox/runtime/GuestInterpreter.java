package dev.glovebox.runtime;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.api.CodeContext;
import dev.glovebox.api.CodeEvent;
import dev.glovebox.api.CodeRun;
import dev.glovebox.api.CodeSpec;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Ids;
import dev.glovebox.api.Interpreter;
import dev.glovebox.api.Language;
import dev.glovebox.api.Principal;
import dev.glovebox.api.Sizes;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** A sandbox's interpreter in the hands of one caller. The host keeps nothing of it: all its state is the guest's. */
final class GuestInterpreter implements Interpreter {
    static final int MOST_CELLS = 32;

    private static final long LONGEST_CODE = Sizes.MIB;

    private final Parts parts;
    private final Box box;
    private final Principal caller;

    GuestInterpreter(Parts parts, Box box, Principal caller) {
        this.parts = parts;
        this.box = box;
        this.caller = caller;
    }

    @Override
    public CodeRun start(CodeSpec spec) {
        check(spec);
        String context = Objects.requireNonNullElse(
                spec.context(),
                Objects.requireNonNullElse(spec.language(), Language.PYTHON)
                        .name()
                        .toLowerCase(Locale.ROOT));
        Duration timeout = spec.timeout();
        Map<String, @Nullable Object> request = request("run", context);
        request.put("code", spec.code());
        request.put("env", Names.pairs("variable", spec.env()));
        request.put("seconds", timeout == null ? null : timeout.toMillis() / 1000.0);
        return Call.open(parts, box, caller).handOver(call -> {
            var cell = new Cell(call);
            try {
                parts.trail()
                        .record(Trail.event(caller, "code.run", spec.code())
                                .sandbox(box.id())
                                .detail("context", context));
                cell.begin(request, timeout);
                return cell;
            } catch (RuntimeException e) {
                cell.release();
                throw e;
            }
        });
    }

    private static void check(CodeSpec spec) {
        Schedule.checkTimeout("cell", spec.timeout());
        if (spec.code().getBytes(UTF_8).length > LONGEST_CODE) {
            throw new GloveboxException(
                    ErrorCode.TOO_LARGE,
                    "A cell takes up to %s of code. Write data to a file, and read that."
                            .formatted(Sizes.format(LONGEST_CODE)));
        }
    }

    @Override
    public CodeContext createContext(Language language, @Nullable String workdir) {
        var context = new CodeContext(
                Ids.next(),
                language,
                box.record.defaults().overriddenBy(null, workdir, Map.of()).workdir());
        Map<String, @Nullable Object> request = request("create", context.id());
        request.put("language", language);
        request.put("workdir", context.workdir());
        change("create", context.id(), request);
        return context;
    }

    @Override
    public List<CodeContext> contexts() {
        try (Call call = Call.open(parts, box, caller);
                KernelLink link = connect(call)) {
            return link.ask(Map.of("do", "list")).checkedContexts();
        }
    }

    @Override
    public void interrupt(String context) {
        change("interrupt", context, request("interrupt", context));
    }

    @Override
    public void restart(String context) {
        change("restart", context, request("restart", context));
    }

    @Override
    public void remove(String context) {
        change("remove", context, request("remove", context));
    }

    private static Map<String, @Nullable Object> request(String verb, String context) {
        return new HashMap<>(Map.of("do", verb, "context", Names.name("a context", context)));
    }

    private void change(String verb, String context, Map<String, @Nullable Object> request) {
        try (Call call = Call.open(parts, box, caller)) {
            parts.trail().record(caller, "context." + verb, box.id(), context);
            try (KernelLink link = connect(call)) {
                request.put("defaults", call.defaults().env());
                link.ask(request).checkedContexts();
            }
        }
    }

    private KernelLink connect(Call call) {
        box.ranCommand = true;
        return new KernelLink(Kernels.connect(box, call.live.guest, call.defaults()));
    }

    private final class Cell implements CodeRun {
        private final Call call;
        private final AtomicBoolean released = new AtomicBoolean();
        private volatile @Nullable KernelLink link;
        private volatile CodeEvent.@Nullable Ended ended;

        Cell(Call call) {
            if (!box.codeCalls.tryAcquire()) {
                throw new GloveboxException(
                        ErrorCode.QUOTA_EXCEEDED,
                        "%d cells run or wait in this sandbox already. Wait for one to end.".formatted(MOST_CELLS));
            }
            this.call = call;
        }

        void begin(Map<String, @Nullable Object> request, @Nullable Duration timeout) {
            KernelLink opened = connect(call);
            link = opened;
            request.put("defaults", call.defaults().env());
            opened.ask(request);
            // The guest interrupts the cell. The host's own limit is for a guest that does not.
            opened.giveUpAfter(timeout == null ? null : timeout.plus(KernelLink.PATIENCE));
        }

        @Override
        public CodeEvent next() {
            CodeEvent last = ended;
            if (last != null) {
                return last;
            }
            try {
                CodeEvent event = Objects.requireNonNull(link).read().event();
                if (event instanceof CodeEvent.Ended end) {
                    ended = end;
                    release();
                }
                return event;
            } catch (GloveboxException e) {
                close();
                throw e;
            }
        }

        @Override
        public void close() {
            KernelLink opened = link;
            try {
                if (opened != null && !released.get()) {
                    opened.giveUpAfter(Duration.ofSeconds(5));
                    opened.writeLast(Map.of("do", "interrupt"));
                }
            } catch (GloveboxException e) {
                // The connection is gone, and with it the way to tell the cell.
            } finally {
                release();
            }
        }

        void release() {
            if (!released.getAndSet(true)) {
                KernelLink opened = link;
                if (opened != null) {
                    opened.close();
                }
                box.codeCalls.release();
                call.close();
            }
        }
    }
}
