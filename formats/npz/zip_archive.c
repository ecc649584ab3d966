#include "formats/npz/zip_archive.h"

#include "core/sizes.h"
#include "formats/chunks/storage.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* What is needed of libzip's header. */
enum { ZIP_RDONLY = 16, ZIP_FL_COMPRESSED = 4, ZIP_STAT_SIZE = 4 };
enum { ZIP_ER_READ = 5, ZIP_ER_MEMORY = 14, ZIP_ER_NOZIP = 19 };
enum { ZIP_CM_STORE = 0, ZIP_CM_DEFLATE = 8 };
enum { DO_OPEN, DO_READ, DO_CLOSE, DO_STAT, DO_ERROR, DO_FREE, DO_SEEK, DO_TELL, DO_SUPPORTS = 14 };

typedef struct {
    int code, cause;
    char *text;
} ZipError;

typedef struct {
    uint64_t valid;
    const char *name;
    uint64_t index, bytes, stored_bytes;
    time_t time;
    uint32_t checksum;
    uint16_t method, encryption;
    uint32_t flags;
} ZipStat;

typedef int64_t ZipCallback(void *context, void *data, uint64_t bytes, int command);

static struct {
    bool is_bound;
    void *(*new_source)(ZipCallback *, void *context, ZipError *);
    void (*free_source)(void *source);
    int64_t (*seek_target)(uint64_t now, uint64_t end, void *data, uint64_t bytes, ZipError *);
    void *(*open)(void *source, int flags, ZipError *);
    void (*discard)(void *zip);
    int64_t (*count)(void *zip, unsigned flags);
    const char *(*name)(void *zip, uint64_t index, unsigned flags);
    int (*stat)(void *zip, uint64_t index, unsigned flags, ZipStat *);
    void *(*open_member)(void *zip, uint64_t index, unsigned flags);
    int64_t (*read)(void *member, void *data, uint64_t bytes);
    int (*close_member)(void *member);
    ZipError *(*last_error)(void *zip);
    const char *(*describe)(ZipError *);
    void (*free_error)(ZipError *);
} zip;

const Library *zip_library(void)
{
    static const Library FOURTH = {"libzip", "libzip.so.4", "libzip4", "zip_libzip_version"};
    static const Library FIFTH = {"libzip", "libzip.so.5", "libzip4 or libzip5",
                                  "zip_libzip_version"};
    return library_version(&FOURTH) ? &FOURTH : &FIFTH;
}

static void bind_zip(void)
{
    static const Symbol SYMBOLS[] = {{"zip_source_function_create", &zip.new_source},
                                     {"zip_source_free", &zip.free_source},
                                     {"zip_source_seek_compute_offset", &zip.seek_target},
                                     {"zip_open_from_source", &zip.open},
                                     {"zip_discard", &zip.discard},
                                     {"zip_get_num_entries", &zip.count},
                                     {"zip_get_name", &zip.name},
                                     {"zip_stat_index", &zip.stat},
                                     {"zip_fopen_index", &zip.open_member},
                                     {"zip_fread", &zip.read},
                                     {"zip_fclose", &zip.close_member},
                                     {"zip_get_error", &zip.last_error},
                                     {"zip_error_strerror", &zip.describe},
                                     {"zip_error_fini", &zip.free_error},
                                     {NULL, NULL}};
    zip.is_bound = library_bind(zip_library()->file, SYMBOLS);
}

struct ZipArchive {
    const Input *input;
    const char *label;
    void *zip;
    int64_t file_bytes;
    int64_t position;
    int64_t last_read; /* where it began */
    int64_t taken;     /* while the directory was read */
    Error mishap;      /* of a read */
};

static int64_t serve_read(ZipArchive *self, void *data, int64_t bytes)
{
    bytes = min64(bytes, self->file_bytes - self->position);
    if (!self->zip && (self->taken += bytes) > ZIP_MOST_DIRECTORY_BYTES) {
        error_set(&self->mishap, ERROR_DATA, "%s: its zip directory is over the limit of %d MiB",
                  self->label, ZIP_MOST_DIRECTORY_BYTES >> 20);
        return -1;
    }
    self->last_read = self->position;
    self->position += bytes;
    return input_read_at(self->input, data, bytes, self->last_read, &self->mishap) ? bytes : -1;
}

/* libzip reads the file through this. */
static int64_t serve(void *context, void *data, uint64_t bytes, int command)
{
    ZipArchive *self = context;
    switch (command) {
    case DO_READ:
        return serve_read(self, data, (int64_t)bytes);
    case DO_STAT:
        *(ZipStat *)data = (ZipStat){ZIP_STAT_SIZE, .bytes = (uint64_t)self->file_bytes};
        return sizeof(ZipStat);
    case DO_ERROR:
        memcpy(data, (int[]){ZIP_ER_READ, 0}, 2 * sizeof(int));
        return 2 * sizeof(int);
    case DO_SEEK: {
        int64_t target = zip.seek_target((uint64_t)self->position, (uint64_t)self->file_bytes, data,
                                         bytes, &(ZipError){0});
        self->position = max64(target, 0);
        return min64(target, 0);
    }
    case DO_TELL:
        return self->position;
    case DO_SUPPORTS:
        return ((2 << DO_TELL) - 1) | 1 << DO_SUPPORTS;
    default:
        return 0;
    }
}

static bool explain(const ZipArchive *self, ZipError *cause, const char *label, Error *error)
{
    if (self->mishap.kind != ERROR_NONE)
        return fail(error, self->mishap.kind, "%s", self->mishap.message);
    if (cause->code == ZIP_ER_MEMORY)
        return fail_no_memory(error);
    return fail(error, ERROR_DATA, "%s: is a truncated or damaged zip archive: %s", label,
                cause->code == ZIP_ER_NOZIP  ? "no directory is at its end"
                : cause->code == ZIP_ER_READ ? "it points past its end"
                                             : zip.describe(cause));
}

ZipArchive *zip_archive_open(const Input *input, const char *label, Error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, bind_zip);
    if (!zip.is_bound) {
        error_set(error, ERROR_UNAVAILABLE, "%s: reading a zip archive needs libzip; install %s",
                  label, zip_library()->package);
        return NULL;
    }
    ZipArchive *self = allocate(sizeof *self, error);
    if (!self)
        return NULL;
    Extent extent;
    input_extent(input, &extent);
    *self = (ZipArchive){input, label, .file_bytes = extent.length};
    ZipError cause = {0};
    void *source = zip.new_source(serve, self, &cause);
    self->zip = source ? zip.open(source, ZIP_RDONLY, &cause) : NULL;
    /* After a failed read it may have settled for the directory of an archive within this one. */
    bool opened =
        (self->zip && self->mishap.kind == ERROR_NONE) || explain(self, &cause, label, error);
    zip.free_error(&cause);
    if (opened)
        return self;
    if (!self->zip)
        zip.free_source(source);
    zip_archive_close(self);
    return NULL;
}

int64_t zip_archive_count(const ZipArchive *archive)
{
    return zip.count(archive->zip, 0);
}

const char *zip_archive_name(ZipArchive *archive, int64_t index)
{
    return zip.name(archive->zip, (uint64_t)index, 0);
}

static bool check_method(const ZipStat *about, const char *label, Error *error)
{
    static const char *const NAMES[] = {
        [9] = "Deflate64", [12] = "bzip2", [14] = "LZMA", [93] = "zstd", [95] = "xz"};
    if (about->encryption)
        return fail(error, ERROR_DATA, "%s: is encrypted; unpack it with unzip", label);
    const char *name = about->method < COUNT_OF(NAMES) ? NAMES[about->method] : NULL;
    return about->method == ZIP_CM_STORE || about->method == ZIP_CM_DEFLATE ||
           fail(error, ERROR_DATA,
                "%s: is compressed with zip method %d (%s); only deflate can be read", label,
                about->method, name ? name : "unknown");
}

/* libzip does not tell where a member's data begins, but it reads there. */
static bool find_offset(ZipArchive *self, int64_t index, int64_t *offset)
{
    void *member = zip.open_member(self->zip, (uint64_t)index, ZIP_FL_COMPRESSED);
    bool read = member && zip.read(member, &(char){0}, 1) == 1;
    *offset = self->last_read;
    if (member)
        zip.close_member(member);
    return read;
}

bool zip_archive_locate(ZipArchive *archive, int64_t index, ZipMember *member, const char *label,
                        Error *error)
{
    ZipStat about;
    if (zip.stat(archive->zip, (uint64_t)index, 0, &about) != 0)
        return explain(archive, zip.last_error(archive->zip), label, error);
    if (!check_method(&about, label, error))
        return false;
    *member = (ZipMember){0, (int64_t)about.stored_bytes, (int64_t)about.bytes, about.checksum,
                          about.method == ZIP_CM_DEFLATE};
    bool is_possible = about.stored_bytes <= (uint64_t)archive->file_bytes &&
                       (member->is_deflated ? about.bytes / BEST_GZIP_RATIO <= about.stored_bytes
                                            : about.bytes == about.stored_bytes);
    if (is_possible && member->stored_bytes > 0 && !find_offset(archive, index, &member->offset)) {
        ZipError *cause = zip.last_error(archive->zip);
        return explain(archive, cause->code ? cause : &(ZipError){.code = ZIP_ER_READ}, label,
                       error);
    }
    return (is_possible && member->stored_bytes <= archive->file_bytes - member->offset) ||
           fail(error, ERROR_DATA,
                "%s: the zip directory is damaged: it claims %" PRIu64 " bytes in %" PRIu64
                ", in a file of %" PRId64,
                label, about.bytes, about.stored_bytes, archive->file_bytes);
}

void zip_archive_close(ZipArchive *archive)
{
    if (archive && archive->zip)
        zip.discard(archive->zip);
    free(archive);
}
