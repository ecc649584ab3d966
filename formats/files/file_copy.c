#include "formats/files/file_copy.h"

#include "core/io.h"
#include "core/sizes.h"

#include <errno.h>
#include <linux/limits.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

/* The unit of st_blocks. */
enum { BLOCK_BYTES = 512 };

static bool copy_span(int from, int to, off_t start, off_t end)
{
    /* The kernel shares blocks where it can. The loop after it copies whatever it would not. */
    off_t in = start;
    while (start < end &&
           copy_file_range(from, &in, to, &start, (size_t)min64(end - start, GIB), 0) > 0)
        continue;
    char piece[1 << 18];
    for (int64_t got = 0; start < end; start += got) {
        got = read_at(from, piece, min64(end - start, sizeof piece), start);
        if (got <= 0 || !write_at(to, piece, got, start))
            return got == 0;
    }
    return true;
}

bool file_copy_contents(int from, int to)
{
    struct stat status;
    if (fstat(from, &status) != 0)
        return false;
    off_t size = status.st_size;
    if (status.st_blocks * BLOCK_BYTES >= size)
        return copy_span(from, to, 0, size);
    for (off_t done = 0; done < size;) {
        off_t data = lseek(from, done, SEEK_DATA);
        if (data < 0 && errno == ENXIO)
            break;
        data = max64(data, done);
        off_t hole = lseek(from, data, SEEK_HOLE);
        done = hole > data ? hole : size;
        if (!copy_span(from, to, data, done))
            return false;
    }
    return ftruncate(to, size) == 0;
}

void file_copy_permissions(const char *path, const struct stat *old, int to)
{
    static const char ACL[] = "system.posix_acl_access";
    if (fchown(to, old->st_uid, old->st_gid) != 0)
        (void)!fchown(to, (uid_t)-1, old->st_gid);
    char list[4096];
    ssize_t bytes = getxattr(path, ACL, list, sizeof list);
    if (bytes > 0)
        fsetxattr(to, ACL, list, (size_t)bytes, 0);
    else if (errno == ENODATA)
        fremovexattr(to, ACL);
    fchmod(to, old->st_mode & (S_ISDIR(old->st_mode) ? 03777 : 0777));
}

void file_copy_user_attributes(int from, int to)
{
    char names[XATTR_LIST_MAX];
    char value[XATTR_SIZE_MAX];
    ssize_t length = flistxattr(from, names, sizeof names);
    for (ssize_t at = 0; at < length; at += (ssize_t)strlen(names + at) + 1) {
        const char *name = names + at;
        bool is_users = strncmp(name, "user.", strlen("user.")) == 0;
        ssize_t bytes = is_users ? fgetxattr(from, name, value, sizeof value) : -1;
        if (bytes >= 0)
            fsetxattr(to, name, value, (size_t)bytes, 0);
    }
}
