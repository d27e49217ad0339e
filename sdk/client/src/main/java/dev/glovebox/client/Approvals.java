package dev.glovebox.client;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.glovebox.api.Approval;
import dev.glovebox.client.wire.Rights;
import java.io.InputStream;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What waits for a person. The operator and approvers read and decide; an agent may only watch its own sandboxes. */
public final class Approvals {
    private final Http http;

    Approvals(Http http) {
        this.http = http;
    }

    /** Those that wait, oldest first. */
    public List<Approval> pending() {
        return http.get("/approvals").asList(Approval.class);
    }

    /** Those of one sandbox that wait. */
    public List<Approval> pending(String sandbox) {
        return http.get("/sandboxes/{}/approvals", sandbox).asList(Approval.class);
    }

    /** Those that wait, and then each one that is added or changes. */
    public Feed<Approval> follow() {
        return new Feed<>(http.get("/approvals/events").events(), "approval", Approval.class);
    }

    /** As {@link #follow()}, for one sandbox. */
    public Feed<Approval> follow(String sandbox) {
        return new Feed<>(http.get("/sandboxes/{}/approvals/events", sandbox).events(), "approval", Approval.class);
    }

    /** One that waits, has a yes, or ended lately. */
    public Approval get(String id) {
        return http.get("/approvals/{}", id).as(Approval.class);
    }

    /** The whole body of one that waits. The caller closes it. */
    public InputStream body(String id) {
        return http.get("/approvals/{}/body", id).stream();
    }

    /** Says yes. */
    @CanIgnoreReturnValue
    public Approval approve(String id, Approval.Scope scope) {
        return http.post("/approvals/{}/approve", id)
                .json(new Rights.Yes(scope))
                .as(Approval.class);
    }

    /** Says no, or takes back a yes that is not spent. */
    @CanIgnoreReturnValue
    public Approval deny(String id) {
        return http.post("/approvals/{}/deny", id).as(Approval.class);
    }

    /** The URL at which new approvals are announced. */
    public Optional<String> webhook() {
        return Optional.ofNullable(http.get("/webhook").as(Rights.Webhook.class).url());
    }

    /** Announces new approvals at a URL, or with null nowhere. */
    public void setWebhook(@Nullable String url) {
        http.put("/webhook").json(new Rights.Webhook(url)).send();
    }
}
