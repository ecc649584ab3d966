#include "formats/hdf5/library.h"

#include "core/io.h"
#include "core/signals.h"
#include "core/sizes.h"
#include "formats/hdf5/hdf5.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { CAUSE_CAPACITY = 512, AMPLE_BYTES = 1 << 30 };

static pthread_mutex_t library_lock = PTHREAD_MUTEX_INITIALIZER;

/* Guarded by the lock. */
static const char *locked_for;
static int mishap; /* the first errno that was the machine's fault and not a file's, or 0 */
static char suspect[PATH_MAX]; /* see h5_suspect; or empty */
static Error damage;           /* the first that was noted, unless its kind is ERROR_NONE */

static void note_damage(const char *path, const char *what)
{
    if (damage.kind == ERROR_NONE)
        error_set(&damage, ERROR_DATA, "%s: is damaged: %s", path, what);
}

bool h5_note_damage(hid_t object, const char *what)
{
    char path[PATH_MAX] = "";
    H5Fget_name(object, path, sizeof path);
    note_damage(path, what);
    return false;
}

void h5_suspect(const char *path)
{
    snprintf(suspect, sizeof suspect, "%s", path);
}

/* If far more is still to be had than sound metadata takes, the size that was asked for is false.
 * The pages are never touched. */
static void explain_failed_allocation(void)
{
    void *probe = suspect[0] ? mmap(NULL, AMPLE_BYTES, PROT_READ | PROT_WRITE,
                                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                             : MAP_FAILED;
    if (probe == MAP_FAILED) {
        mishap = mishap ? mishap : ENOMEM;
        return;
    }
    munmap(probe, AMPLE_BYTES);
    note_damage(suspect, "it states an impossible size");
    errno = 0;
}

static void look_for_mishap(void)
{
    if (is_io_failure(errno) && !mishap) {
        mishap = errno;
        signals_blame_disk();
    }
    if (take_allocation_failure() && !mishap)
        mishap = ENOMEM;
}

static herr_t on_failed_call(hid_t stack, void *context)
{
    (void)stack, (void)context;
    /* Only here, since malloc may set this and yet succeed. */
    if (errno == ENOMEM)
        explain_failed_allocation();
    look_for_mishap();
    return 0;
}

static bool fail_for_damage(Error *error)
{
    return fail(error, ERROR_DATA, "%s", damage.message);
}

static bool fail_for_mishap(Error *error, const char *label, const char *action)
{
    return mishap == ENOMEM
               ? fail_no_memory(error)
               : fail(error, ERROR_IO, "%s: cannot %s: %s", label, action, strerror(mishap));
}

void h5_lock(const char *label)
{
    pthread_mutex_lock(&library_lock);
    signals_blame_file(label);
    locked_for = label;
    errno = mishap = 0;
    suspect[0] = '\0';
    damage.kind = ERROR_NONE;
    take_allocation_failure();
    /* The exit handler can crash on a file whose close has failed. */
    H5dont_atexit();
    /* Thread-safe builds keep this setting for each thread. */
    H5Eset_auto2(H5E_DEFAULT, on_failed_call, NULL);
}

void h5_unlock(void)
{
    H5Eclear2(H5E_DEFAULT);
    signals_blame_file(NULL);
    pthread_mutex_unlock(&library_lock);
}

bool h5_finish(bool done, const char *action, Error *error)
{
    look_for_mishap();
    bool is_explained = !done && error->kind == ERROR_IO && mishap != ENOMEM;
    if (mishap && !is_explained)
        done = fail_for_mishap(error, locked_for, action);
    else if (!mishap && damage.kind != ERROR_NONE)
        done = fail_for_damage(error);
    h5_unlock();
    return done;
}

static herr_t keep_innermost(unsigned depth, const H5E_error2_t *entry, void *cause)
{
    if (depth == 0 && entry->desc)
        snprintf(cause, CAUSE_CAPACITY, "%s", entry->desc);
    return 0;
}

bool h5_fail(Error *error, ErrorKind kind, const char *label, const char *action)
{
    static const char ERRNO_MARK[] = "errno = ";
    look_for_mishap();
    char cause[CAUSE_CAPACITY] = "the file is damaged";
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, cause);
    if (strstr(cause, "memory allocation failed"))
        explain_failed_allocation();
    if (mishap)
        return fail_for_mishap(error, label, action);
    if (damage.kind != ERROR_NONE)
        return fail_for_damage(error);
    const char *mark = strstr(cause, ERRNO_MARK);
    int system_errno = mark ? (int)strtol(mark + strlen(ERRNO_MARK), NULL, 10) : 0;
    if (strstr(cause, "unable to lock") && system_errno == EWOULDBLOCK)
        return fail(error, ERROR_LOCKED, "%s: another program is writing it; try later", label);
    if (strstr(cause, "unable to lock"))
        return fail(error, ERROR_UNAVAILABLE,
                    "%s: cannot be locked; set HDF5_USE_FILE_LOCKING=FALSE", label);
    if (strstr(cause, "already open for write"))
        return fail(error, ERROR_LOCKED,
                    "%s: is marked as being written; try later, or if its writer has died run "
                    "'h5clear -s' on it",
                    label);
    if (strstr(cause, "bad version number") || strstr(cause, "bad superblock version"))
        return fail(error, kind,
                    "%s: cannot %s: it is damaged, or in a newer format than this build's HDF5 "
                    "%d.%d reads; write it without libver='latest', or build with a newer HDF5",
                    label, action, H5_VERS_MAJOR, H5_VERS_MINOR);
    if (system_errno)
        return fail(error, ERROR_IO, "%s: cannot %s: %s", label, action, strerror(system_errno));
    return fail(error, kind, "%s: cannot %s: %s", label, action, cause);
}

void h5_release(hid_t id)
{
    /* HDF5 hides some failures, as of a virtual dataset's source, and only errno tells. */
    look_for_mishap();
    if (id >= 0)
        H5Idec_ref(id);
}

hid_t h5_dataset_access(int64_t cache_bytes)
{
    enum { HASH_SLOTS = 10007 };
    hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
    /* With a preemption policy of 1, partly used chunks would never be evicted. */
    H5Pset_chunk_cache(access, HASH_SLOTS, (size_t)cache_bytes, H5D_CHUNK_CACHE_W0_DEFAULT);
    return access;
}

void h5_limit_metadata(hid_t id, int64_t bytes)
{
    H5AC_cache_config_t config = {.version = H5AC__CURR_CACHE_CONFIG_VERSION};
    bool is_file = H5Iget_type(id) == H5I_FILE;
    if ((is_file ? H5Fget_mdc_config : H5Pget_mdc_config)(id, &config) < 0)
        return;
    config.set_initial_size = true;
    config.initial_size = config.min_size = (size_t)min64(bytes, (int64_t)config.max_size);
    /* It still grows for a single large entry, such as the names of a large group. */
    config.incr_mode = H5C_incr__off;
    config.decr_mode = H5C_decr__off;
    if (is_file)
        H5Fset_mdc_config(id, &config);
    else
        H5Pset_mdc_config(id, &config);
}

static hid_t bool_type(void)
{
    hid_t type = H5Tenum_create(H5T_STD_I8LE);
    H5Tenum_insert(type, "FALSE", &(int8_t){0});
    H5Tenum_insert(type, "TRUE", &(int8_t){1});
    return type;
}

static hid_t float16_type(void)
{
    hid_t type = H5Tcopy(H5T_IEEE_F32LE);
    H5Tset_fields(type, 15, 10, 5, 0, 10);
    H5Tset_size(type, 2);
    H5Tset_ebias(type, 15);
    return type;
}

/* What h5py and MATLAB call the parts of a complex number. */
static const char *const PART_NAMES[][2] = {{"r", "i"}, {"real", "imag"}};

static hid_t complex_type(DType dtype, H5T_order_t order, const char *const name[2])
{
    hid_t part = H5Tcopy(dtype == DTYPE_COMPLEX64 ? H5T_IEEE_F32LE : H5T_IEEE_F64LE);
    H5Tset_order(part, order);
    hid_t type = H5Tcreate(H5T_COMPOUND, (size_t)dtype_size(dtype));
    H5Tinsert(type, name[0], 0, part);
    H5Tinsert(type, name[1], H5Tget_size(part), part);
    h5_release(part);
    return type;
}

hid_t h5_type(DType dtype)
{
    if (dtype_is_complex(dtype))
        return complex_type(dtype, H5T_ORDER_LE, PART_NAMES[0]);
    if (dtype == DTYPE_BOOL)
        return bool_type();
    if (dtype == DTYPE_FLOAT16)
        return float16_type();
    const hid_t standard[DTYPE_COUNT] = {
        [DTYPE_INT8] = H5T_STD_I8LE,      [DTYPE_INT16] = H5T_STD_I16LE,
        [DTYPE_INT32] = H5T_STD_I32LE,    [DTYPE_INT64] = H5T_STD_I64LE,
        [DTYPE_UINT8] = H5T_STD_U8LE,     [DTYPE_UINT16] = H5T_STD_U16LE,
        [DTYPE_UINT32] = H5T_STD_U32LE,   [DTYPE_UINT64] = H5T_STD_U64LE,
        [DTYPE_FLOAT32] = H5T_IEEE_F32LE, [DTYPE_FLOAT64] = H5T_IEEE_F64LE,
    };
    return H5Tcopy(standard[dtype]);
}

static bool has_complex_layout(hid_t type, DType dtype, H5T_order_t order)
{
    bool equal = false;
#if H5_VERSION_GE(2, 0, 0)
    hid_t little = dtype == DTYPE_COMPLEX64 ? H5T_COMPLEX_IEEE_F32LE : H5T_COMPLEX_IEEE_F64LE;
    hid_t big = dtype == DTYPE_COMPLEX64 ? H5T_COMPLEX_IEEE_F32BE : H5T_COMPLEX_IEEE_F64BE;
    equal = H5Tequal(type, order == H5T_ORDER_LE ? little : big) > 0;
#endif
    for (int i = 0; i < COUNT_OF(PART_NAMES) && !equal; i++) {
        hid_t compound = complex_type(dtype, order, PART_NAMES[i]);
        equal = H5Tequal(type, compound) > 0;
        h5_release(compound);
    }
    return equal;
}

static bool has_layout_of(hid_t type, DType dtype, H5T_order_t order)
{
    if (dtype_is_complex(dtype))
        return has_complex_layout(type, dtype, order);
    hid_t standard = h5_type(dtype);
    if (order != H5T_ORDER_LE)
        H5Tset_order(standard, order);
    bool equal = H5Tequal(type, standard) > 0;
    h5_release(standard);
    return equal;
}

static DType float_dtype(hid_t type)
{
    size_t sign_at;
    size_t exponent_at;
    size_t exponent_bits;
    size_t mantissa_at;
    size_t mantissa_bits;
    if (H5Tget_fields(type, &sign_at, &exponent_at, &exponent_bits, &mantissa_at, &mantissa_bits) <
        0)
        return DTYPE_NONE;
    if (exponent_bits == 5 && mantissa_bits == 10 && H5Tget_size(type) == 2)
        return DTYPE_FLOAT16;
    if (exponent_bits <= 8 && mantissa_bits <= 23 && H5Tget_size(type) <= 4)
        return DTYPE_FLOAT32;
    return exponent_bits <= 11 && mantissa_bits <= 52 ? DTYPE_FLOAT64 : DTYPE_NONE;
}

/* Only layouts that need no conversion count: HDF5 converts compounds by their members' names, and
 * silently skips those that do not match. */
static DType complex_dtype(hid_t type)
{
    for (DType dtype = DTYPE_COMPLEX64; dtype <= DTYPE_COMPLEX128; dtype++)
        if (H5Tget_size(type) == (size_t)dtype_size(dtype) &&
            (has_layout_of(type, dtype, H5T_ORDER_LE) || has_layout_of(type, dtype, H5T_ORDER_BE)))
            return dtype;
    return DTYPE_NONE;
}

DType h5_dtype(hid_t type)
{
    H5T_class_t class = H5Tget_class(type);
    if (class == H5T_FLOAT)
        return float_dtype(type);
    if (class == H5T_ENUM)
        return has_layout_of(type, DTYPE_BOOL, H5T_ORDER_LE) ? DTYPE_BOOL : DTYPE_NONE;
    if (class != H5T_INTEGER)
        return complex_dtype(type);
    size_t size = H5Tget_size(type);
    if (size > 8)
        return DTYPE_NONE;
    int whole_size = 1;
    while ((size_t)whole_size < size)
        whole_size *= 2;
    return dtype_from_kind(H5Tget_sign(type) == H5T_SGN_NONE ? 'u' : 'i', whole_size);
}

const char *h5_type_name(hid_t type)
{
    static const char *const CLASSES[] = {
        [H5T_INTEGER] = "wide integer",
        [H5T_FLOAT] = "extended float",
        [H5T_TIME] = "time",
        [H5T_STRING] = "string",
        [H5T_BITFIELD] = "bit field",
        [H5T_OPAQUE] = "opaque",
        [H5T_COMPOUND] = "compound",
        [H5T_REFERENCE] = "reference",
        [H5T_ENUM] = "enum",
        [H5T_VLEN] = "variable-length",
        [H5T_ARRAY] = "array",
#if H5_VERSION_GE(2, 0, 0)
        [H5T_COMPLEX] = "unusual complex",
#endif
    };
    DType dtype = h5_dtype(type);
    if (dtype != DTYPE_NONE)
        return dtype_name(dtype);
    int class = H5Tget_class(type);
    return class >= 0 && class < COUNT_OF(CLASSES) ? CLASSES[class] : "unknown";
}

bool h5_type_is_plain(hid_t type, bool *swapped)
{
    DType dtype = h5_dtype(type);
    *swapped = dtype != DTYPE_BOOL && has_layout_of(type, dtype, H5T_ORDER_BE);
    return *swapped || has_layout_of(type, dtype, H5T_ORDER_LE);
}

size_t h5_stored_element_size(hid_t dataset)
{
    hid_t type = H5Dget_type(dataset);
    size_t size = H5Tget_size(type);
    if (H5Tis_variable_str(type) > 0) {
        hid_t file = H5Iget_file_id(dataset);
        hid_t creation = H5Fget_create_plist(file);
        H5Pget_sizes(creation, &size, NULL);
        /* A length before the heap's address, and a number after it. */
        size += 2 * sizeof(uint32_t);
        h5_release(creation);
        h5_release(file);
    }
    h5_release(type);
    return size;
}

static Shape shape_from(int rank, const hsize_t *extents)
{
    Shape shape = {.rank = (int)max64(rank, 0)};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dim[axis] = extents[axis] > INT64_MAX ? INT64_MAX : (int64_t)extents[axis];
    return shape;
}

bool h5_shape(hid_t space, Shape *shape)
{
    hsize_t extents[H5S_MAX_RANK];
    int rank = H5Sget_simple_extent_dims(space, extents, NULL);
    *shape = shape_from(rank, extents);
    return rank >= 0 && H5Sget_simple_extent_type(space) != H5S_NULL;
}

Shape h5_chunks(hid_t creation)
{
    hsize_t extents[H5S_MAX_RANK];
    bool chunked = H5Pget_layout(creation) == H5D_CHUNKED;
    return shape_from(chunked ? H5Pget_chunk(creation, H5S_MAX_RANK, extents) : 0, extents);
}

void h5_extents(const Shape *shape, hsize_t *extents)
{
    for (int axis = 0; axis < shape->rank; axis++)
        extents[axis] = (hsize_t)shape->dim[axis];
}

int hdf5_version(void)
{
    unsigned major = 0;
    unsigned minor = 0;
    unsigned release = 0;
    h5_lock("HDF5");
    H5get_libversion(&major, &minor, &release);
    h5_unlock();
    return (int)(major * 10000 + minor * 100 + release);
}
