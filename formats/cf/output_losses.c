#include "formats/cf/output_losses.h"

#include "formats/dataset/variable.h"
#include "formats/dataset/variable_attributes.h"

#include <string.h>

static bool add_recorded(Text *lines, const Metadata *original, Error *error)
{
    Variable *outline = variable_revisit(original, 0, error);
    if (outline)
        variable_add_string(outline, LOSSES_ATTRIBUTE, lines);
    return outline && variable_leave(outline, true, "read its attributes", error);
}

bool cf_finish_description(Variable *output, const CompanionWriter *writer,
                           const KeptCoordinates *kept, const OutputOptions *options,
                           const Result *result, Error *error)
{
    const Axes *axes = &result->axes;
    Text lines = {0};
    bool done = !result->is_merged || add_recorded(&lines, result->original, error);
    for (int axis = 0; axis < axes->rank; axis++)
        if (kept[axis].loss && axis_name(&axes->axis[axis]))
            text_printf(&lines, "has no coordinates for %s, since %s\n",
                        axis_name(&axes->axis[axis]), kept[axis].loss);
        else if (kept[axis].loss)
            text_printf(&lines, "has no coordinates for axis %d, since %s\n", axis,
                        kept[axis].loss);
    done = done && cf_write_companions(output, writer, kept, options, result, &lines, error) &&
           (!lines.failed || fail_no_memory(error));
    if (done && lines.length > 0 && !output->dataset->is_cf)
        done = variable_set_string(output, LOSSES_ATTRIBUTE, lines.data) ||
               variable_explain(output, error, ERROR_IO, output->dataset->label, "write");
    for (char *rest = lines.data, *line;
         done && output->dataset->is_cf && (line = strsep(&rest, "\n"));)
        done = !*line ||
               warnings_add(options->warnings, error, "%s: %s", output->dataset->label, line);
    text_free(&lines);
    return done;
}
