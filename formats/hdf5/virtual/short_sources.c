#include "formats/hdf5/virtual/short_sources.h"

#include "core/digest.h"
#include "core/index_map.h"
#include "core/sizes.h"
#include "formats/hdf5/library/shapes.h"
#include "formats/hdf5/virtual/projection.h"
#include "formats/hdf5/virtual/source_names.h"

#include <stdlib.h>
#include <string.h>

/* So many are remembered, since a dataset may have a mapping for each of their frames. */
enum { KNOWN_SOURCES = 256 };

typedef struct {
    Digest key;
    Text name;
    Shape shape;
    bool is_virtual, is_stale;
    Shortfalls inner; /* if it is virtual itself */
} KnownSource;

typedef struct {
    const char *label;
    bool by_library;
    Error *error;
    int64_t opened;
    KnownSource known[KNOWN_SOURCES];
} Search;

/* The virtual dataset whose mappings are being visited. */
typedef struct {
    Search *search;
    hid_t dataset;
    Shortfalls *found;
    int depth;
    Shape shape;
    Digest file; /* of its path, from which its sources are found */
    int *blocks; /* that each mapping has, if it is a numbered series */
} Level;

static bool search_dataset(Level level);

static void forget(KnownSource *source)
{
    text_free(&source->name);
    shortfalls_free(&source->inner);
}

/* HDF5 does not bring the shape of a virtual source up to date. Its mappings have the old one. */
static void keep_to_saved_shape(KnownSource *source, hid_t dataset)
{
    hid_t creation = H5Dget_create_plist(dataset);
    hid_t space = H5Pget_virtual_vspace(creation, 0);
    Shape saved;
    bool known = space >= 0 && h5_shape(space, &saved) && saved.rank == source->shape.rank;
    for (int axis = 0; known && axis < saved.rank; axis++) {
        source->is_stale |= saved.dim[axis] < source->shape.dim[axis];
        source->shape.dim[axis] = min64(source->shape.dim[axis], saved.dim[axis]);
    }
    h5_release(space);
    h5_release(creation);
}

static bool examine(const Level *level, const MappingEntry *entry, KnownSource *source)
{
    Search *search = level->search;
    char path[PATH_MAX];
    hid_t file = h5_open_source_file(level->dataset, entry, search->label, path, search->error);
    hid_t dataset =
        file < 0 ? file
                 : h5_open_source_dataset(file, path, entry->name, search->label, search->error);
    bool done = dataset >= 0;
    if (done) {
        text_printf(&source->name, "%s:%s", path, entry->name);
        source->shape = h5_dataset_shape(dataset);
        source->is_virtual = h5_is_virtual(dataset);
        if (source->is_virtual)
            keep_to_saved_shape(source, dataset);
        done = (!source->name.failed || fail_no_memory(search->error)) &&
               shape_check(&source->shape, source->name.data, search->error) &&
               search_dataset((Level){search, dataset, &source->inner, .depth = level->depth + 1});
    }
    h5_release(dataset);
    h5_release(file);
    return done;
}

/* It lasts until the next call. NULL on failure. */
static const KnownSource *find_source(const Level *level, const MappingEntry *entry)
{
    Search *search = level->search;
    Digest key = level->file;
    digest_add_string(&key, entry->file_name);
    digest_add_string(&key, entry->name);
    for (int i = 0; i < min64(search->opened, KNOWN_SOURCES); i++)
        if (search->known[i].key.low == key.low && search->known[i].key.high == key.high)
            return &search->known[i];
    KnownSource source = {.key = key};
    if (!examine(level, entry, &source)) {
        forget(&source);
        return NULL;
    }
    KnownSource *place = &search->known[search->opened++ % KNOWN_SOURCES];
    forget(place);
    *place = source;
    return place;
}

/* `shortfall` has its place in the source. */
static bool add_projected(const Level *level, const Projection *projection,
                          const Shortfall *shortfall)
{
    Shortfall own = *shortfall;
    return !projection_apply(projection, shortfall->place, own.place) ||
           shortfalls_add(level->found, &own, level->shape.rank) ||
           fail_no_memory(level->search->error);
}

/* Adds what the mapping expects beyond the end of that axis of its source. */
static bool add_overhang(const Level *level, const Projection *projection,
                         const KnownSource *source, int axis)
{
    int64_t held = source->shape.dim[axis];
    int64_t expected = projection->expected.dim[axis];
    if (expected <= held)
        return true;
    Shortfall shortfall = {source->name.data, axis, held, expected, .is_stale = source->is_stale};
    for (int other = 0; other < source->shape.rank; other++)
        shortfall.place[other] = (Stretch){0, 1, projection->expected.dim[other]};
    shortfall.place[axis] = (Stretch){held, 1, expected - held};
    /* See guards/source_shape.c. */
    shortfall.is_refused = level->search->by_library && axis != projection->from.endless_axis &&
                           (!source->is_virtual || projection->from.is_all);
    return add_projected(level, projection, &shortfall);
}

static bool search_mapping(void *context, const MappingEntry *entry)
{
    const Level *level = context;
    if (entry->block >= 0)
        level->blocks[entry->index] = entry->block + 1;
    const KnownSource *source = find_source(level, entry);
    Projection projection;
    if (!source || !projection_read(&projection, entry, &level->shape, &source->shape))
        return source != NULL;
    bool done = true;
    for (int axis = 0; done && axis < source->shape.rank; axis++)
        done = add_overhang(level, &projection, source, axis);
    for (int i = 0; done && i < source->inner.count; i++)
        done = add_projected(level, &projection, &source->inner.item[i]);
    return done;
}

/* Adds the blocks that a numbered series lacks, where other mappings go on. */
static bool search_series(const Level *level, hid_t creation, size_t index)
{
    char name[2 * PATH_MAX] = "";
    H5Pget_virtual_filename(creation, index, name, PATH_MAX);
    char *end = stpcpy(name + strlen(name), ":");
    H5Pget_virtual_dsetname(creation, index, end, PATH_MAX);
    char expanded[PATH_MAX];
    Hyperslab to;
    if (!h5_expand_source_name(name, 0, expanded) ||
        !hyperslab_read(&to, &(MappingEntry){creation, index, .block = 0}, SIDE_TO,
                        &level->shape) ||
        to.endless_axis == NO_AXIS)
        return true;
    int endless = to.endless_axis;
    int64_t length = comb_count_before(&to.comb[endless], level->shape.dim[endless]);
    Shortfall shortfall = {name, SERIES_AXIS, level->blocks[index],
                           .expected = divide_up(length, to.block[endless])};
    if (shortfall.expected <= shortfall.held)
        return true;
    for (int axis = 0; axis < level->shape.rank; axis++)
        shortfall.place[axis] =
            axis == endless ? comb_cover(&to.comb[axis], shortfall.held * to.block[axis], length)
                            : comb_cover(&to.comb[axis], 0, to.comb[axis].length);
    return shortfalls_add(level->found, &shortfall, level->shape.rank) ||
           fail_no_memory(level->search->error);
}

static bool search_mappings(Level *level, hid_t creation)
{
    Search *search = level->search;
    if (level->depth > MAX_VIRTUAL_DEPTH)
        return fail(search->error, ERROR_DATA, "%s: its sources refer to each other in a loop",
                    search->label);
    char path[PATH_MAX] = "";
    H5Fget_name(level->dataset, path, sizeof path);
    digest_add_string(&level->file, path);
    level->shape = h5_dataset_shape(level->dataset);
    size_t count = 0;
    H5Pget_virtual_count(creation, &count);
    level->blocks = allocate((count + 1) * sizeof *level->blocks, search->error);
    bool done = level->blocks && shape_check(&level->shape, search->label, search->error) &&
                h5_visit_mappings(level->dataset, creation, search_mapping, level);
    for (size_t i = 0; done && i < count; i++)
        done = search_series(level, creation, i);
    free(level->blocks);
    return done;
}

static bool search_dataset(Level level)
{
    hid_t creation = H5Dget_create_plist(level.dataset);
    bool done = H5Pget_layout(creation) != H5D_VIRTUAL || search_mappings(&level, creation);
    h5_release(creation);
    return done;
}

bool h5_find_short_sources(hid_t dataset, const char *label, bool by_library, Shortfalls *found,
                           Error *error)
{
    Search *search = allocate(sizeof *search, error);
    if (!search)
        return false;
    search->label = label;
    search->by_library = by_library;
    search->error = error;
    bool done = search_dataset((Level){search, dataset, found, .depth = 0});
    for (int i = 0; i < KNOWN_SOURCES; i++)
        forget(&search->known[i]);
    free(search);
    return done;
}
