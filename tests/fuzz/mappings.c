/* Follows an object header to the mappings of a virtual dataset, and decodes them whatever their
 * checksum is. */
#include "formats/hdf5/outline/mapping_block.h"
#include "formats/hdf5/outline/stored_layout.h"
#include "tests/fuzz/support.h"

#include <stdlib.h>

static void check_selection(const StatedSelection *selection)
{
    require(selection->is_all || (selection->rank > 0 && selection->rank <= MAX_RANK));
    for (int axis = 0; !selection->is_all && axis < selection->rank; axis++)
        require(selection->axis[axis].count != UINT64_MAX &&
                selection->axis[axis].block != UINT64_MAX);
}

static bool check_mapping(void *context, const StatedMapping *mapping)
{
    (void)context;
    require(!strchr(mapping->file_name, '%') && !strchr(mapping->name, '%'));
    check_selection(&mapping->from);
    check_selection(&mapping->to);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Bytes file = {data, size};
    uint64_t address = take_number(&file, 2);
    Input *input = input_holding(file.data, file.size, false);
    Extent extent;
    StoredLayout layout;
    if (input_extent(input, &extent) &&
        stored_layout_find(&(StoredFile){extent.fd, 0, file.size}, address, &layout)) {
        require(layout.offset <= file.size && layout.bytes <= file.size - layout.offset);
        for (int i = 0; i < LAYOUT_PATCHES; i++)
            require(layout.patch[i].offset + layout.patch[i].bytes <= file.size);
        uint8_t *block = must_allocate(layout.bytes);
        memcpy(block, file.data + layout.offset, layout.bytes);
        mapping_block_has_checksum(block, layout.bytes);
        mapping_block_visit(block, layout.bytes, check_mapping, NULL);
        free(block);
    }
    input_close(input);
    return 0;
}
