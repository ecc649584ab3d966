/* Each work-group finds the best k of one segment of a line. Elements that beat the k-th best so
 * far gather in local memory, which is sorted now and then to raise that threshold. */

/* A round gives each work-item this many elements, so that their loads overlap. */
#define PER_ROUND 4
/* Room for the best k and a whole round. */
#define CAPACITY 2048
/* A sort of fewer would cost more than a stale threshold does. */
#define FEWEST_SORTED 128

FUNCTION u64 load_bits(global const char *array, long index, u64 bytes)
{
    return bytes == 4   ? ((global const u32 *)array)[index]
           : bytes == 8 ? ((global const u64 *)array)[index]
           : bytes == 2 ? ((global const u16 *)array)[index]
                        : ((global const u8 *)array)[index];
}

/* One step of a bitonic sort of `size` candidates, the best first. */
FUNCTION void order_pairs(local u64 *key, local int *place, int size, int span, int distance)
{
    for (int pair = get_local_id(0); pair < size / 2; pair += get_local_size(0)) {
        int a = 2 * pair - (pair & (distance - 1));
        int b = a + distance;
        u64 key_a = key[a], key_b = key[b];
        int place_a = place[a], place_b = place[b];
        bool b_is_better = key_b != key_a ? key_b > key_a : (u32)place_b > (u32)place_a;
        if (b_is_better == ((a & span) == 0)) {
            key[a] = key_b;
            key[b] = key_a;
            place[a] = place_b;
            place[b] = place_a;
        }
    }
}

/* The piece has three axes: outer, `length` and `inner`. Its lines run along the second. */
kernel void top_k_sieve(global char *piece, long piece_offset, long survivors_offset, long length,
                        long inner, long segment, int k, Ranking ranking)
{
    local u64 key[CAPACITY];
    local int place[CAPACITY]; /* counted from the segment's start, so 32 bits are enough */
    local int gathered;
    int item = get_local_id(0);
    int items = get_local_size(0);
    long segments = (length + segment - 1) / segment;
    long line = get_group_id(0) / segments;
    long first = get_group_id(0) % segments * segment;
    long origin = (line / inner * length + first) * inner + line % inner;
    int size = (int)min(segment, length - first);
    int most = min(max(2 * k, FEWEST_SORTED), CAPACITY - PER_ROUND * items);
    int kept = 0;
    u64 threshold = 0;
    if (item == 0)
        gathered = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int start = 0; start < size; start += PER_ROUND * items) {
        u64 bits[PER_ROUND];
        UNROLLED for (int i = 0; i < PER_ROUND; i++) bits[i] =
            load_bits(piece + piece_offset,
                      origin + min(start + i * items + item, size - 1) * inner, ranking.rule.bytes);
        UNROLLED for (int i = 0; i < PER_ROUND; i++)
        {
            int position = start + i * items + item;
            Candidate own = candidate_of(bits[i], position, ranking);
            /* A tie loses, since the threshold comes from an earlier round. */
            if (position < size && (kept < k || own.key > threshold)) {
                int slot = atomic_inc(&gathered);
                key[slot] = own.key;
                place[slot] = (int)own.place;
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        int count = gathered;
        bool sorts = count > most || start + PER_ROUND * items >= size;
        int padded = sorts ? 1 << (32 - clz(count - 1)) : 0;
        for (int slot = count + item; slot < padded; slot += items) {
            key[slot] = 0;
            place[slot] = 0;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int span = 2; span <= padded; span *= 2) {
            for (int distance = span / 2; distance > 0; distance /= 2) {
                order_pairs(key, place, padded, span, distance);
                barrier(CLK_LOCAL_MEM_FENCE);
            }
        }
        if (sorts) {
            kept = min(count, k);
            threshold = key[kept - 1];
            if (item == 0)
                gathered = kept;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    global Candidate *survivor =
        (global Candidate *)(piece + survivors_offset) + get_group_id(0) * k;
    for (int i = item; i < k; i += items) {
        survivor[i].key = i < kept ? key[i] : 0;
        survivor[i].place = i < kept ? (u64)(place[i] - 2 * first) : 0;
    }
}
