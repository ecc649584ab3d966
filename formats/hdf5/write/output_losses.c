#include "formats/hdf5/write/output_losses.h"

#include "formats/cf/lost_grid.h"
#include "formats/hdf5/library/attributes.h"
#include "formats/hdf5/library/files.h"
#include "formats/hdf5/write/attribute_writer.h"

#include <string.h>

static bool add_recorded(Text *lines, const Metadata *original, Error *error)
{
    hid_t outline = h5_reopen(original, 0, error);
    if (outline >= 0)
        h5_attribute_string(outline, H5_LOSSES_ATTRIBUTE, 0, lines);
    h5_release(outline);
    return outline >= 0;
}

bool h5_report_losses(const H5Output *output, const OutputOptions *options, const Result *result,
                      Error *error)
{
    if (!output->is_netcdf && options->shard.count == 0)
        return true;
    const Axes *axes = &result->axes;
    Text lines = {0};
    bool done = !result->is_merged || add_recorded(&lines, result->original, error);
    for (int axis = 0; axis < axes->rank; axis++)
        if (output->kept[axis].loss)
            text_printf(&lines, "has no coordinates for %s, since %s\n",
                        axis_name(&axes->axis[axis]), output->kept[axis].loss);
    done = done && h5_add_lost_grid(&lines, output, axes, options->memory.limit, error) &&
           (!lines.failed || fail_no_memory(error));
    if (done && lines.length > 0 && !output->is_netcdf)
        done = h5_attribute_set_text(output->dataset, H5_LOSSES_ATTRIBUTE, lines.data, false) ||
               h5_fail(error, ERROR_IO, output->staged->label, "write");
    /* A comparison that could not be made looks like a difference. */
    done = done && (!h5_had_mishap() || h5_fail(error, ERROR_IO, output->staged->label, "write"));
    for (char *rest = lines.data, *line; done && output->is_netcdf && (line = strsep(&rest, "\n"));)
        done = !*line || (result->is_merged && h5_settles_lost_grid(output, line)) ||
               warnings_add(options->warnings, error, "%s: %s", output->staged->label, line);
    text_free(&lines);
    return done;
}
