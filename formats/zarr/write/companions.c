#include "formats/zarr/write/companions.h"

#include "formats/cf/output_losses.h"
#include "formats/dataset/variable.h"
#include "formats/zarr/write/coordinates.h"
#include "formats/zarr/write/dimensions.h"
#include "formats/zarr/write/documents.h"

static bool is_free(void *context, const char *path)
{
    return zarr_name_is_free((const OutputStore *)((Variable *)context)->dataset, path);
}

static Variable *create(void *context, const NewCompanion *wanted, Error *error)
{
    const Variable *array = context;
    OutputStore *store = (OutputStore *)array->dataset;
    OutputNode *node =
        zarr_plain_array_create(store, wanted->path, wanted->dtype, &wanted->shape, error);
    if (!node)
        return NULL;
    Variable *made = &node->base.base;
    bool done = true;
    for (int axis = 0; done && axis < wanted->shape.rank; axis++) {
        int place = wanted->place[axis];
        done = place == NO_PLACE
                   ? zarr_add_bare_dimension(store, made, wanted->dimension[axis], error)
                   : string_list_add(&made->dimensions, array->dimensions.items[place]) ||
                         fail_no_memory(error);
    }
    if (done && output_store_add(store, &node->base, error))
        return made;
    variable_close(made);
    return NULL;
}

static bool store_attributes(void *context, Variable *variable, Error *error)
{
    (void)context;
    zarr_take_fill_value((ZarrNode *)variable);
    return zarr_write_node((OutputStore *)variable->dataset, (ZarrNode *)variable, error);
}

bool zarr_write_companions(OutputStore *store, Variable *array, const KeptCoordinates *kept,
                           const OutputOptions *options, const Result *result, Error *error)
{
    CompanionWriter writer = {is_free, create, store_attributes, array, &store->plan, false};
    return cf_finish_description(array, array->path[1] ? &writer : NULL, kept, options, result,
                                 error);
}
