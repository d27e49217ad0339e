#include "layer.h"
#include "util.h"

#include <fcntl.h>
#include <limits.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

#define BLOCK 512
#define WHITEOUT ".wh."

struct header {
    char name[100], mode[8], uid[8], gid[8], size[12], mtime[12], checksum[8], type, link[100];
    char magic[6], version[2], user[32], group[32], major[8], minor[8], rest[167];
};

/* The extended records of the next entry. */
static struct {
    FILE *stream;
    char *bytes;
    size_t size;
} extended;

static char buffer[65536];
static FILE *out;

void layer_begin(FILE *to) {
    static char output[65536];
    if (!(out = to)) die("cannot write the layer");
    setvbuf(out, output, _IOFBF, sizeof output);
}

static void put(const void *bytes, size_t size) {
    if (fwrite(bytes, 1, size, out) != size) die("cannot write the layer");
}

static void pad(uint64_t size) {
    static const char zeroes[BLOCK];
    put(zeroes, -size % BLOCK);
}

static void extend(const char *key, const char *value, size_t size) {
    if (!extended.stream && !(extended.stream = open_memstream(&extended.bytes, &extended.size))) die("out of memory");
    /* A record's length counts its own digits. */
    size_t rest = strlen(key) + size + 3, length = rest;
    while (length != rest + (size_t)snprintf(NULL, 0, "%zu", length)) length++;
    fprintf(extended.stream, "%zu %s=", length, key);
    fwrite(value, 1, size, extended.stream);
    fputc('\n', extended.stream);
}

static void set_text(char *field, size_t size, const char *key, const char *text) {
    if (strlen(text) > size) extend(key, text, strlen(text));
    memcpy(field, text, least(size, strlen(text)));
}

static void set_number(char *field, size_t size, const char *key, uint64_t number) {
    char text[24];
    if (number >> 3 * (size - 1)) {
        extend(key, text, (size_t)sprintf(text, "%llu", (unsigned long long)number));
        number = 0;
    }
    sprintf(text, "%0*llo", (int)size - 1, (unsigned long long)number);
    memcpy(field, text, size);
}

#define SET_TEXT(field, key, text) set_text(field, sizeof field, key, text)
#define SET_NUMBER(field, key, number) set_number(field, sizeof field, key, (uint64_t)(number))

static void put_header(const char *path, char type, const struct stat *status, off_t size, const char *link) {
    struct header header = {.type = type, .magic = "ustar", .version = {'0', '0'}};
    SET_TEXT(header.name, "path", path);
    SET_TEXT(header.link, "linkpath", link);
    SET_NUMBER(header.mode, "", status->st_mode & 07777);
    SET_NUMBER(header.uid, "uid", status->st_uid);
    SET_NUMBER(header.gid, "gid", status->st_gid);
    SET_NUMBER(header.size, "size", size);
    SET_NUMBER(header.mtime, "mtime", status->st_mtime < 0 ? 0 : status->st_mtime);
    SET_NUMBER(header.major, "", major(status->st_rdev));
    SET_NUMBER(header.minor, "", minor(status->st_rdev));
    if (extended.stream) {
        if (fclose(extended.stream)) die("out of memory");
        extended.stream = NULL;
        put_header("PaxHeader", 'x', &(struct stat){0}, (off_t)extended.size, "");
        put(extended.bytes, extended.size);
        pad(extended.size);
        free(extended.bytes);
    }
    unsigned sum = 0;
    memset(header.checksum, ' ', sizeof header.checksum);
    for (size_t i = 0; i < BLOCK; i++) sum += ((unsigned char *)&header)[i];
    set_number(header.checksum, 7, "", sum);
    put(&header, BLOCK);
}

/* In hex, since tar libraries take a record for text. A header must fit into one message to the guest agent. */
static void extend_with_attributes(int file) {
    static char names[65536], all[48 << 10];
    size_t used = 0;
    ssize_t size = flistxattr(file, names, sizeof names);
    for (char *name = names; name < names + size; name += strlen(name) + 1) {
        if (!strncmp(name, "trusted.overlay.", strlen("trusted.overlay."))) continue;
        size_t named = strlen(strcpy(buffer, name)) + 1;
        ssize_t length = fgetxattr(file, name, buffer + named, sizeof buffer - named);
        if (length < 0 || used + 2 * (named + (size_t)length) >= sizeof all) continue;
        for (size_t i = 0; i < named + (size_t)length; i++)
            used += (size_t)sprintf(all + used, "%02x", (unsigned char)buffer[i]);
        all[used++] = ',';
    }
    if (used) extend("GLOVEBOX.xattrs", all, used);
}

struct linked {
    dev_t device;
    ino_t inode;
    char path[];
};

static int compare_linked(const void *left, const void *right) {
    const struct linked *a = left, *b = right;
    if (a->device != b->device) return a->device < b->device ? -1 : 1;
    return (a->inode > b->inode) - (a->inode < b->inode);
}

/* The path under which this file is in the layer already, or NULL. */
static const char *earlier_link(const char *path, const struct stat *status) {
    static void *seen;
    struct linked *file = allocate(sizeof *file + strlen(path) + 1);
    file->device = status->st_dev;
    file->inode = status->st_ino;
    strcpy(file->path, path);
    struct linked **found = tsearch(file, &seen, compare_linked);
    if (!found) die("out of memory");
    if (*found == file) return NULL;
    free(file);
    return (*found)->path;
}

static void put_content(const char *path, int file, off_t size) {
    for (off_t left = size; left > 0;) {
        size_t part = least(sizeof buffer, (size_t)left);
        if (read_all(file, buffer, part)) die("cannot read /%s", path);
        put(buffer, part);
        left -= (off_t)part;
    }
    pad((uint64_t)size);
}

void layer_add(const char *path, int directory, const char *name, const struct stat *status) {
    mode_t mode = status->st_mode;
    /* A tar cannot hold a socket. */
    if (S_ISSOCK(mode)) return;
    if (!strncmp(name, WHITEOUT, strlen(WHITEOUT))) extend("GLOVEBOX.literal", "1", 1);
    const char *earlier = S_ISREG(mode) && status->st_nlink > 1 ? earlier_link(path, status) : NULL;
    if (earlier) {
        put_header(path, '1', status, 0, earlier);
    } else if (S_ISLNK(mode)) {
        char target[PATH_MAX + 1] = "";
        if (readlinkat(directory, name, target, PATH_MAX) < 0) die("cannot read the link /%s", path);
        put_header(path, '2', status, 0, target);
    } else if (S_ISREG(mode) || S_ISDIR(mode)) {
        int file = openat(directory, name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
        if (file < 0) die("cannot open /%s", path);
        extend_with_attributes(file);
        put_header(path, S_ISDIR(mode) ? '5' : '0', status, S_ISDIR(mode) ? 0 : status->st_size, "");
        if (S_ISREG(mode)) put_content(path, file, status->st_size);
        close(file);
    } else {
        put_header(path, S_ISCHR(mode) ? '3' : S_ISBLK(mode) ? '4' : '6', status, 0, "");
    }
}

void layer_remove(const char *parent, const char *name) {
    char *path;
    if (asprintf(&path, "%s" WHITEOUT "%s", parent, name) < 0) die("out of memory");
    put_header(path, '0', &(struct stat){0}, 0, "");
    free(path);
}

void layer_finish(void) {
    static const char end[2 * BLOCK];
    put(end, sizeof end);
    if (fflush(out)) die("cannot write the layer");
}
