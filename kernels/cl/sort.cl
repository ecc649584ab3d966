/* A stable sort of lines. Tiles of keys and places are sorted in local memory, and then merged two
 * by two. sort/device.c defines Key, TILE and MERGE_STEP. Arrays of keys hold line after line; each
 * is followed by its places. */

typedef struct {
    u32 count, length, inner;
} Lines;

FUNCTION u32 element_index(Lines lines, u32 line, u32 place)
{
    return (line / lines.inner * lines.length + place) * lines.inner + line % lines.inner;
}

FUNCTION global u32 *places_after(global Key *keys, Lines lines)
{
    return (global u32 *)(keys + lines.count * lines.length);
}

/* A tile holds stretches of `span` elements, a power of two. Each is a short line, or part of a
 * long one, and is padded with what sorts last. */
kernel void sort_tiles(global const char *input, long input_offset, global char *workspace,
                       long offset, SortRule rule, Lines lines, u32 span)
{
    local Key key[TILE];
    local u32 place[TILE];
    u32 stretches = TILE / span;
    u32 per_line = (lines.length + span - 1) / span;
    u32 first_line = get_group_id(0) / per_line * stretches;
    u32 first_place = get_group_id(0) % per_line * span;
    for (u32 i = get_local_id(0); i < TILE; i += get_local_size(0)) {
        /* Neighbouring work-items read neighbouring elements. */
        u32 slot = lines.inner > 1 ? i % stretches * span + i / stretches : i;
        u32 line = first_line + slot / span;
        u32 own = first_place + slot % span;
        key[slot] =
            line < lines.count && own < lines.length
                ? (Key)sort_key_at(rule, input + input_offset, element_index(lines, line, own))
                : ~(Key)0;
        place[slot] = own;
    }
    /* A bitonic network, in which every comparison puts the lower first. */
    for (u32 width = 1, step = 1; width < span;) {
        barrier(CLK_LOCAL_MEM_FENCE);
        for (u32 i = get_local_id(0); i < TILE / 2; i += get_local_size(0)) {
            u32 low = 2 * i - (i & (step - 1));
            u32 high = low ^ (step == width ? 2 * step - 1 : step);
            Key a = key[low], b = key[high];
            u32 p = place[low], q = place[high];
            if (b < a || (b == a && q < p)) {
                key[low] = b, key[high] = a;
                place[low] = q, place[high] = p;
            }
        }
        width *= step == 1 ? 2 : 1;
        step = step == 1 ? width : step / 2;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    global Key *keys = (global Key *)(workspace + offset);
    for (u32 slot = get_local_id(0); slot < TILE; slot += get_local_size(0)) {
        u32 line = first_line + slot / span;
        u32 own = first_place + slot % span;
        if (line < lines.count && own < lines.length) {
            keys[line * lines.length + own] = key[slot];
            places_after(keys, lines)[line * lines.length + own] = place[slot];
        }
    }
}

/* Merges runs of `width`. Each work-item finds where its MERGE_STEP results start in both. */
kernel void merge_runs(global char *workspace, long from_offset, long to_offset, Lines lines,
                       u32 width)
{
    u32 per_line = (lines.length + MERGE_STEP - 1) / MERGE_STEP;
    u32 line = get_global_id(0) / per_line;
    if (line >= lines.count)
        return;
    global Key *from = (global Key *)(workspace + from_offset);
    global Key *to = (global Key *)(workspace + to_offset);
    u32 own = get_global_id(0) % per_line * MERGE_STEP;
    u32 rank = own % (2 * width);
    u32 rest = lines.length - (own - rank);
    u32 start = line * lines.length + own - rank;
    u32 middle = start + min(width, rest);
    u32 end = start + min(2 * width, rest);
    u32 low = rank - min(rank, end - middle);
    for (u32 high = min(rank, middle - start); low < high;) {
        u32 taken = (low + high) / 2;
        if (from[start + taken] <= from[middle + rank - taken - 1])
            low = taken + 1;
        else
            high = taken;
    }
    u32 left = start + low;
    u32 right = middle + rank - low;
    for (u32 i = start + rank; i < min(start + rank + MERGE_STEP, end); i++) {
        u32 next = right == end || (left < middle && from[left] <= from[right]) ? left++ : right++;
        to[i] = from[next];
        places_after(to, lines)[i] = places_after(from, lines)[next];
    }
}

/* `origin` is the position of each line's first element. */
kernel void give_sorted(global char *output, long output_offset, global const char *input,
                        long input_offset, global char *workspace, long offset, SortRule rule,
                        Lines lines, long origin)
{
    u32 to = get_global_id(0);
    if (to >= lines.count * lines.length)
        return;
    u32 row = to / lines.inner;
    u32 line = row / lines.length * lines.inner + to % lines.inner;
    u32 place = places_after((global Key *)(workspace + offset),
                             lines)[line * lines.length + row % lines.length];
    sort_give(rule, output + output_offset, to, input + input_offset,
              element_index(lines, line, place), origin + place);
}
