#include "worker.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "attributes.h"
#include "drafts.h"
#include "util.h"

int worker_socket;
struct buffer worker_out;
bool skips_drafts;

void worker_flush(void) {
    if (write_all(worker_socket, buffer_bytes(&worker_out), worker_out.size) < 0) _exit(1);
    buffer_drop(&worker_out, worker_out.size);
}

void worker_exit(void) {
    /* Before the answer, after which the host may end the machine. */
    drafts_close_all();
    /* It may also capture it, which gVisor refuses while a deleted draft of a volume is still held. */
    chdir("/");
    close_all_but(worker_socket);
    worker_flush();
    _exit(0);
}

void worker_succeed(void) {
    put_empty_record(&worker_out, TAG_OK);
    worker_exit();
}

void worker_fail(const char *path) {
    /* EAGAIN comes from a FIFO or a device here, and not from a lack of processes. */
    put_error(&worker_out, ABOUT_FILE, errno == EAGAIN ? EINVAL : errno, path);
    worker_exit();
}

static bool fill(struct buffer *in, size_t size) {
    while (in->size < size) {
        ssize_t count = read(worker_socket, buffer_reserve(in, WINDOW), WINDOW);
        if (count > 0) in->size += count;
        else if (count == 0) return errno = EPIPE, false;
        else if (errno != EINTR) return false;
    }
    return true;
}

enum tag worker_receive(struct cursor *record) {
    static struct buffer in;
    static size_t used;
    buffer_drop(&in, used);
    used = 0;
    if (!fill(&in, RECORD_HEADER)) return TAG_ERROR;
    size_t length = load_u32(buffer_bytes(&in) + 1);
    if (length > MAX_REQUEST || !fill(&in, RECORD_HEADER + length)) return TAG_ERROR;
    used = RECORD_HEADER + length;
    *record = (struct cursor){.at = buffer_bytes(&in) + RECORD_HEADER, .left = length};
    return *buffer_bytes(&in);
}

/* The last name that was looked up, since the files of a directory mostly share it. */
struct name {
    unsigned id;
    char text[256];
};

static void put_name(struct name *last, unsigned id, bool is_group) {
    if (!*last->text || last->id != id) {
        const struct passwd *user = is_group ? NULL : getpwuid(id);
        const struct group *group = is_group ? getgrgid(id) : NULL;
        if (user || group) snprintf(last->text, sizeof last->text, "%s", user ? user->pw_name : group->gr_name);
        else snprintf(last->text, sizeof last->text, "%u", id);
        last->id = id;
    }
    put_text(&worker_out, last->text);
}

void send_entry(const char *path, const char *name, const struct stat *status, bool with_owner) {
    static struct name owner, group;
    char target[PATH_MAX];
    ssize_t length = S_ISLNK(status->st_mode) ? readlink(path, target, sizeof target - 1) : 0;
    target[length < 0 ? 0 : length] = 0;

    size_t record = record_begin(&worker_out, TAG_ENTRY);
    put_u32(&worker_out, status->st_mode);
    put_u32(&worker_out, status->st_uid);
    put_u32(&worker_out, status->st_gid);
    put_u64(&worker_out, status->st_size);
    put_u64(&worker_out, status->st_mtim.tv_sec);
    put_u32(&worker_out, status->st_mtim.tv_nsec);
    put_text(&worker_out, name);
    put_text(&worker_out, target);
    if (with_owner) {
        put_name(&owner, status->st_uid, false);
        put_name(&group, status->st_gid, true);
        attributes_put(&worker_out, path);
    } else {
        put_bytes(&worker_out, "\0", 2);
    }
    record_end(&worker_out, record);
    if (worker_out.size >= MAX_PAYLOAD) worker_flush();
}

uint64_t send_content(const char *path, int fd, uint64_t most) {
    uint64_t sent = 0;
    while (sent < most) {
        size_t size = least(most - sent, MAX_PAYLOAD - RECORD_HEADER);
        uint8_t *record = buffer_reserve(&worker_out, RECORD_HEADER + size);
        ssize_t count = read(fd, record + RECORD_HEADER, size);
        if (count < 0) worker_fail(path);
        if (count == 0) break;
        record[0] = TAG_BYTES;
        store_u32(record + 1, count);
        worker_out.size += RECORD_HEADER + count;
        sent += count;
        if (worker_out.size >= MAX_PAYLOAD) worker_flush();
    }
    return sent;
}

int each_entry(char path[static PATH_MAX], visitor *visit) {
    DIR *directory = opendir(path);
    if (!directory) return -1;
    size_t length = strlen(path);
    for (struct dirent *entry; errno = 0, entry = readdir(directory);) {
        struct stat status;
        if (is_dots(entry->d_name)) continue;
        if (skips_drafts && is_drafts(entry->d_name)) continue;
        errno = ENAMETOOLONG;
        if (length + 1 + strlen(entry->d_name) >= PATH_MAX) worker_fail(path);
        strcpy(stpcpy(path + length, "/"), entry->d_name);
        if (fstatat(dirfd(directory), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0) visit(path, &status);
        else if (errno != ENOENT) worker_fail(path);
        path[length] = 0;
    }
    int error = errno;
    closedir(directory);
    errno = error;
    return error ? -1 : 0;
}
