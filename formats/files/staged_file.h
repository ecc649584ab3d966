/* A file or folder that is written out of sight, and takes its name only when it is whole. */
#ifndef FORMATS_FILES_STAGED_FILE_H
#define FORMATS_FILES_STAGED_FILE_H

#include "core/error.h"
#include "core/text.h"

#include <limits.h>
#include <sys/stat.h>

typedef struct StagedFile {
    int fd;
    char label[PATH_MAX];       /* the path as typed, for messages */
    char target[PATH_MAX];      /* with symbolic links followed */
    char access_path[PATH_MAX]; /* opens the staged file, for libraries that want a name */
    char hidden[PATH_MAX];
    bool named;    /* `hidden` is, which must not be left behind */
    bool in_place; /* a pipe or device, written directly */
    bool is_folder;
    bool replaces;
    mode_t mode;           /* that it will end with */
    bool mode_is_lifted;   /* until the commit, to let its owner read and write */
    struct stat old;       /* the target, if it is replaced */
    bool target_must_stay; /* as it is until the commit, or else that fails with ERROR_LOCKED */
    const char *job;       /* that the commit records with the file, if its writer sets one */
    double promised_bytes; /* that it will take on its disk, at least */
    bool is_synced, is_published;
    struct StagedFile *earlier; /* of those that are to appear with it; set once it is open */
} StagedFile;

/* Fails with ERROR_CANNOT_CREATE if `path` exists and may not be replaced, and with
 * ERROR_LOCKED if another run has a hidden file for it. Whatever the result,
 * call staged_file_close. */
bool staged_file_open(StagedFile *file, const char *path, bool may_replace, Error *error);

/* The same for a folder, which lies at `hidden`. It will replace whatever is at `path`, with all
 * that this holds, so the caller must look at that if `replaces` is set. */
bool staged_folder_open(StagedFile *file, const char *path, Error *error);

/* Says that the target exists and may not be replaced. Returns false. */
bool staged_file_refuse(const StagedFile *file, Error *error);

/* Fills the staged file with the contents and user attributes of the file that it replaces. */
bool staged_file_copy_target(StagedFile *file, Error *error);

/* Fails with ERROR_IO if the file is to grow by at least so many bytes, and its disk lacks the
 * room beside what `earlier`, which may be NULL, and those before it still need. Finding out by
 * filling the disk would break other programs' writes. */
bool staged_file_check_room(StagedFile *file, double least_bytes, const StagedFile *earlier,
                            Error *error);

/* Writes `text` at the file's position. Fails also if the text is incomplete. */
bool staged_file_append(const StagedFile *file, const Text *text, Error *error);

/* Sets ERROR_IO from errno, for a failed write. Returns false. */
bool staged_file_fail(const StagedFile *file, Error *error);

/* Ends the writing. The file is flushed to disk if `sync` is set or it replaces one. */
bool staged_file_seal(StagedFile *file, bool sync, Error *error);

/* Gives a sealed file its name, and likewise those before it; signals wait meanwhile. A failure
 * leaves the old state, unless one file has been replaced already: then the message lists the new.
 */
bool staged_files_publish(StagedFile *last, Error *error);

/* Seals and publishes. */
bool staged_file_commit(StagedFile *file, bool sync, Error *error);

/* Releases the file, and discards it unless it was committed. */
void staged_file_close(StagedFile *file);

#endif
