#include "kernels/host/lane_writer.h"

Opcode lane_conversion(Kind from, Kind to)
{
    static const Opcode CONVERSION[][KIND_u64 + 1] = {
        {0, OP_u8_to_u16, OP_u8_to_u32, OP_u8_to_u64},
        {OP_u16_to_u8, 0, OP_u16_to_u32, OP_u16_to_u64},
        {OP_u32_to_u8, OP_u32_to_u16, 0, OP_u32_to_u64},
        {OP_u64_to_u8, OP_u64_to_u16, OP_u64_to_u32, 0}};
    return CONVERSION[from][to];
}

int writer_constant(LaneWriter *writer, Kind kind, i128 number)
{
    return program_constant(writer->to, kind, &number);
}

void writer_define(LaneWriter *writer, int original, int node)
{
    Forms *forms = &writer->forms[original];
    Kind kind = writer->to->node[node].kind;
    *forms = (Forms){NO_NODE, {NO_NODE, NO_NODE, NO_NODE, NO_NODE}, NO_LANES};
    if (kind <= KIND_u64) {
        forms->first = kind;
        forms->in[kind] = node;
    }
    if (kind == writer->from->node[original].kind)
        forms->plain = node;
}

static int apply(LaneWriter *writer, Opcode op, int a)
{
    return program_apply(writer->to, op, a, 0, 0);
}

int writer_i64(LaneWriter *writer, int original)
{
    static const Opcode FROM[][KIND_u64 + 1] = {
        {OP_from_uint8, OP_from_uint16, OP_from_uint32, OP_from_int64},
        {OP_from_int8, OP_from_int16, OP_from_int32, OP_from_int64}};
    const Forms *forms = &writer->forms[original];
    if (forms->first != NO_LANES)
        return apply(writer, FROM[writer->range[original].low < 0][forms->first],
                     forms->in[forms->first]);
    if (writer->to->node[forms->plain].kind == KIND_i64)
        return forms->plain;
    return apply(writer, OP_low_of_wide, forms->plain);
}

int writer_plain(LaneWriter *writer, int original)
{
    Forms *forms = &writer->forms[original];
    if (forms->plain != NO_NODE)
        return forms->plain;
    if (writer->from->node[original].kind == KIND_i64)
        return forms->plain = writer_i64(writer, original);
    if (forms->first == KIND_u64 && writer->range[original].low >= 0)
        return forms->plain = apply(writer, OP_from_uint64, forms->in[KIND_u64]);
    return forms->plain = apply(writer, OP_i64_to_wide, writer_i64(writer, original));
}

int writer_lanes(LaneWriter *writer, int original, Kind lanes)
{
    static const Opcode TRUNCATE[] = {OP_to_u8, OP_to_u16, OP_to_u32, OP_to_u64};
    Forms *forms = &writer->forms[original];
    if (forms->in[lanes] != NO_NODE)
        return forms->in[lanes];
    if (forms->first == NO_LANES)
        return forms->in[lanes] = apply(writer, TRUNCATE[lanes], writer_i64(writer, original));
    u64 sign = interval_sign(writer->range[original], forms->first);
    int flip = writer_constant(writer, forms->first, sign);
    int base = writer_constant(writer, lanes, -(i128)sign);
    return forms->in[lanes] = program_apply(writer->to, lane_conversion(forms->first, lanes),
                                            forms->in[forms->first], flip, base);
}
