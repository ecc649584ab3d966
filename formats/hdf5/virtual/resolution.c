#include "formats/hdf5/virtual/resolution.h"

#include "core/growth.h"
#include "core/sizes.h"
#include "formats/hdf5/guards/guards.h"
#include "formats/hdf5/library/files.h"
#include "formats/hdf5/library/shapes.h"
#include "formats/hdf5/library/types.h"
#include "formats/hdf5/outline/outline.h"
#include "formats/hdf5/parts/part_file.h"
#include "formats/hdf5/virtual/arrangement.h"
#include "formats/hdf5/virtual/narrowing.h"
#include "formats/hdf5/virtual/source_names.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    Resolution *resolution;
    hid_t type, memory_type; /* of the dataset at the top, to which every source is converted */
    ObjectTable numbers;     /* of the sources, by a digest of how they are named */
    StringList files, linking_files;
    bool may_overlap;
    Error ignored;
} Resolver;

/* The virtual dataset whose mappings are being visited. */
typedef struct {
    Resolver *resolver;
    ResolvedDataset *own;
    hid_t dataset;
    Digest file; /* of its path, from which its sources are found */
    int depth;
    bool may_join, has_joined; /* mappings that continue each other */
    int64_t visited;           /* by way of the library */
} Level;

static bool resolve_virtual(Level level, hid_t creation);

static ResolvedDataset *add_dataset(Resolver *resolver, hid_t dataset, hid_t creation,
                                    const char *path, const char *name)
{
    Resolution *all = resolver->resolution;
    ResolvedDataset *own = array_grow((void *)&all->dataset, all->count, sizeof(void *)) &&
                                   array_grow(&all->seen, all->count, sizeof *all->seen)
                               ? note_allocation(calloc(1, sizeof *own))
                               : NULL;
    if (!own)
        return NULL;
    all->dataset[all->count++] = own;
    own->key = h5_object_key(dataset);
    own->rows = NO_ROWS;
    own->limit = h5_largest_shape(dataset);
    own->chunks = h5_chunks(creation);
    own->is_virtual = H5Pget_layout(creation) == H5D_VIRTUAL;
    H5D_fill_value_t kind = H5D_FILL_VALUE_DEFAULT;
    H5Pfill_value_defined(creation, &kind);
    own->has_fill = kind == H5D_FILL_VALUE_USER_DEFINED;
    hid_t space = H5Dget_space(dataset);
    bool added =
        h5_read_fill(creation, resolver->memory_type, own->fill) && h5_shape(space, &own->shape) &&
        string_list_add(&all->paths, path) && string_list_add(&all->names, name) &&
        stat(path, &all->seen[all->count - 1]) == 0 &&
        h5_check_own_storage(dataset, creation, path, &resolver->files, &resolver->ignored);
    h5_release(space);
    return added ? own : NULL;
}

static bool is_integer_or_float(hid_t type)
{
    return H5Tget_class(type) == H5T_INTEGER || H5Tget_class(type) == H5T_FLOAT;
}

static bool admit_type(Resolver *resolver, ResolvedDataset *own, hid_t dataset)
{
    Resolution *all = resolver->resolution;
    hid_t type = H5Dget_type(dataset);
    own->dtype = h5_dtype(type);
    own->converts = H5Tequal(type, resolver->type) <= 0;
    bool narrows = own->converts && h5_may_narrow(type, resolver->type);
    all->narrows |= narrows;
    all->rounds_integers |= narrows && h5_may_round_integers(type, resolver->type);
    /* Enums and complex numbers are converted by names. A fill value would not be narrowed. */
    bool admitted =
        !own->converts || (own->dtype != DTYPE_NONE && is_integer_or_float(type) &&
                           is_integer_or_float(resolver->type) && !(own->is_virtual && narrows));
    if (admitted && !own->is_virtual) {
        own->chunk_bytes =
            own->chunks.rank ? shape_elements(&own->chunks) * dtype_size(own->dtype) : 0;
        all->needs_library |=
            H5Dget_offset(dataset) == HADDR_UNDEF || !h5_type_is_plain(type, &(bool){0});
    }
    h5_release(type);
    return admitted;
}

static bool fits_merged_block(hid_t file, const MappingEntry *entry)
{
    /* An outline has none. */
    if (entry->stated)
        return true;
    hid_t to = H5Pget_virtual_vspace(entry->creation, entry->index);
    bool fits = h5_part_fits_mapping(file, entry->name, to);
    h5_release(to);
    return fits;
}

static bool add_source(const Level *level, const MappingEntry *entry)
{
    Resolver *resolver = level->resolver;
    char path[PATH_MAX];
    hid_t file = h5_find_source_file(level->dataset, entry->file_name, path)
                     ? h5_open_referred(path, &resolver->ignored)
                     : H5I_INVALID_HID;
    hid_t source = file < 0 ? file : h5_open_outlined_dataset(file, entry->name);
    hid_t creation = source < 0 ? source : H5Dget_create_plist(source);
    ResolvedDataset *own =
        creation < 0 ? NULL : add_dataset(resolver, source, creation, path, entry->name);
    bool added =
        own &&
        h5_list_linking_files(file, entry->name, &resolver->linking_files, &resolver->ignored) &&
        admit_type(resolver, own, source) && fits_merged_block(file, entry) &&
        (!own->is_virtual ||
         resolve_virtual((Level){resolver, own, source, .depth = level->depth + 1}, creation));
    if (added)
        own->is_resolved = true;
    h5_release(creation);
    h5_release(source);
    h5_release(file);
    return added;
}

/* The number of the entry's source, or -1. */
static int find_source(const Level *level, const MappingEntry *entry)
{
    Resolution *all = level->resolver->resolution;
    Digest key = level->file;
    digest_add_string(&key, entry->file_name);
    digest_add_string(&key, entry->name);
    const int64_t *kept =
        object_table_add(&level->resolver->numbers, (ObjectKey){key.low, key.high, 0}, all->count);
    if (!kept)
        return -1;
    int number = (int)*kept;
    /* One that is not yet resolved lies in a loop, and a part belongs in only one place. */
    bool found = number == all->count ? add_source(level, entry)
                                      : all->dataset[number]->is_resolved &&
                                            strncmp(entry->name, PART_LINK, strlen(PART_LINK)) != 0;
    return found ? number : -1;
}

static bool join(Level *level, const RegularMapping *mapping, const ResolvedDataset *source)
{
    const ResolvedDataset *own = level->own;
    int last = source->last_mapping;
    bool joined =
        level->may_join && last < own->mappings && own->mapping[last].source == mapping->source &&
        regular_mapping_extend(&own->mapping[last], mapping, own->shape.rank, source->shape.rank);
    level->has_joined |= joined;
    return joined;
}

static void drop_mappings(ResolvedDataset *own)
{
    while (own->mappings > 0)
        free(own->mapping[--own->mappings].axis);
}

static bool add_mapping(void *context, const MappingEntry *entry)
{
    Level *level = context;
    Resolution *all = level->resolver->resolution;
    ResolvedDataset *own = level->own;
    RegularMapping mapping = {.source = find_source(level, entry)};
    ResolvedDataset *source = mapping.source < 0 ? NULL : all->dataset[mapping.source];
    /* HDF5 does not bring the shape of a virtual source up to date. */
    bool is_regular =
        source &&
        regular_mapping_read(&mapping, entry, &own->shape, &source->shape, &source->limit) &&
        !(mapping.grows && level->depth > 0);
    all->grows |= mapping.grows;
    all->overhangs |= mapping.overhangs;
    level->visited += !entry->stated;
    bool is_needed = is_regular && mapping.axis && !join(level, &mapping, source);
    if (!is_needed || !array_grow(&own->mapping, own->mappings, sizeof mapping)) {
        free(mapping.axis);
        return is_regular && !is_needed;
    }
    source->last_mapping = own->mappings;
    own->mapping[own->mappings++] = mapping;
    /* The list has room to grow, and is sorted in a copy, which qsort copies. */
    all->bytes += 4 * (int64_t)sizeof mapping +
                  (own->shape.rank + 1) * (int64_t)sizeof(MappedAxis) +
                  source->shape.rank * (int64_t)sizeof(int64_t);
    return true;
}

/* Joining changes the order of mappings, which matters only where they overlap. */
static bool read_mappings(Level level, hid_t creation, bool may_join, bool *are_apart)
{
    ResolvedDataset *own = level.own;
    Level pass = level;
    pass.may_join = may_join;
    if (!h5_visit_mappings(level.dataset, creation, add_mapping, &pass))
        return false;
    *are_apart = regular_mappings_are_apart(own->mapping, own->mappings, own->shape.rank);
    if (pass.has_joined && !*are_apart) {
        drop_mappings(own);
        return read_mappings(level, creation, false, are_apart);
    }
    level.resolver->resolution->library_mappings += pass.visited;
    return true;
}

static bool resolve_virtual(Level level, hid_t creation)
{
    Resolver *resolver = level.resolver;
    ResolvedDataset *own = level.own;
    char path[PATH_MAX] = "";
    H5Fget_name(level.dataset, path, sizeof path);
    digest_add_string(&level.file, path);
    uint64_t block_bytes;
    h5_outline_block(level.dataset, &block_bytes);
    resolver->resolution->bytes += (int64_t)block_bytes;
    bool are_apart;
    if (level.depth > MAX_VIRTUAL_DEPTH || own->shape.rank == 0 ||
        !read_mappings(level, creation, true, &are_apart))
        return false;
    resolver->may_overlap |= !are_apart;
    return arrange_mappings(resolver->resolution, own, are_apart);
}

static bool add_all(StringList *list, const StringList *more)
{
    bool added = true;
    for (int i = 0; added && i < more->count; i++)
        added = string_list_add(list, more->items[i]);
    return added;
}

bool h5_resolve(Resolution *resolution, hid_t dataset, hid_t creation, hid_t memory_type,
                StringList *holders)
{
    Resolver resolver = {resolution, H5Dget_type(dataset), .memory_type = memory_type};
    char path[PATH_MAX] = "";
    H5Fget_name(dataset, path, sizeof path);
    ResolvedDataset *top = add_dataset(&resolver, dataset, creation, path, "");
    /* A value that does not fit is no error if another mapping hides it. */
    bool resolved = top && resolve_virtual((Level){&resolver, top, .dataset = dataset}, creation) &&
                    !(resolution->narrows && resolver.may_overlap) &&
                    add_all(holders, &resolver.files) && add_all(holders, &resolver.linking_files);
    h5_release(resolver.type);
    object_table_free(&resolver.numbers);
    string_list_free(&resolver.files);
    string_list_free(&resolver.linking_files);
    return resolved;
}

int64_t resolution_crowd(const Resolution *resolution)
{
    OpenSources sources = {0};
    bool listed = true;
    for (int i = 0; listed && i < resolution->count; i++) {
        const ResolvedDataset *own = resolution->dataset[i];
        listed = own->is_virtual || own->rows.first > own->rows.last ||
                 open_sources_add(&sources, own->rows, true, 0);
    }
    int64_t crowd = listed ? open_sources_crowd(&sources) : -1;
    open_sources_free(&sources);
    return crowd < 0 ? -1 : crowd / (OPEN_FILE_WEIGHT + 1);
}

void resolution_free(Resolution *resolution)
{
    for (int i = 0; i < resolution->count; i++) {
        ResolvedDataset *own = resolution->dataset[i];
        drop_mappings(own);
        free(own->mapping);
        free(own->batch_rows);
        free(own);
    }
    free((void *)resolution->dataset);
    free(resolution->seen);
    string_list_free(&resolution->paths);
    string_list_free(&resolution->names);
    *resolution = (Resolution){0};
}
