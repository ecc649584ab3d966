#include "kernels/opencl/slot.h"

#include "core/sizes.h"
#include "kernels/opencl/held.h"

static cl_mem input_target(const DeviceSlot *slot, const Step *step)
{
    return slot->buffer[step->keeps_input ? BUFFER_OPERANDS : BUFFER_INPUT];
}

/* The host's input from `start` to `end`, to so many bytes further on in a buffer. */
static bool upload(DeviceSlot *slot, cl_mem to, int64_t shift, int64_t start, int64_t end,
                   Traffic *traffic, Error *error)
{
    traffic->uploaded += max64(end - start, 0);
    return end <= start ||
           chain_upload(&slot->uploads, to, shift + start, slot->input + start, end - start, error);
}

bool slot_upload(DeviceSlot *slot, const Step *step, Traffic *traffic, Error *error)
{
    int copies = 0;
    int expansions = 0;
    for (int64_t start = 0; start < step->input_bytes;) {
        const Copy *copy = copies < step->copies_in ? &step->copy_in[copies] : NULL;
        const Expansion *coded =
            expansions < step->expansions ? &step->expansion[expansions] : NULL;
        int64_t end = min64(copy ? copy->offset : step->input_bytes,
                            coded ? coded->offset : step->input_bytes);
        if (!upload(slot, input_target(slot, step), step->kept_offset, start, end, traffic, error))
            return false;
        if (coded && coded->offset == end) {
            if (!upload(slot, slot->coded, 0, end, end + coded_box_bytes(&coded->box), traffic,
                        error))
                return false;
            end += step->expansion[expansions++].box.decoded_bytes;
        } else if (copy) {
            end += copy_bytes(&step->copy_in[copies++]);
        }
        start = round_up(end, READ_ALIGNMENT);
    }
    return true;
}

bool slot_complete_input(DeviceSlot *slot, const Step *step, const Expander *expander, Error *error)
{
    Chain *chain = &slot->kernels;
    for (int i = 0; i < step->copies_in; i++)
        if (!held_copy(&step->copy_in[i], input_target(slot, step),
                       step->kept_offset + step->copy_in[i].offset, true, chain, error))
            return false;
    for (int i = 0; i < step->expansions; i++) {
        const Expansion *coded = &step->expansion[i];
        ExpanderPlaces places = {slot->coded, coded->offset,
                                 slot->buffer[step->fills_slab ? BUFFER_SLAB : BUFFER_INPUT],
                                 step->slab_offset + coded->offset, slot->buffer[BUFFER_OUTPUT]};
        if (!expander_launch(expander, &coded->box, places, chain, error))
            return false;
    }
    /* Earlier kernels may still be reading the slab, so no upload can go there. */
    return !step->fills_slab || step->expansions > 0 ||
           chain_copy(chain, slot->buffer[BUFFER_SLAB], step->slab_offset,
                      slot->buffer[BUFFER_INPUT], 0, step->input_bytes, error);
}
