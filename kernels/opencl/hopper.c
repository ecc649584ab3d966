#include "kernels/opencl/hopper.h"

#include <string.h>

extern const char cl_tensor_ring[];

/* Its operands are the sums, two descriptors, and whether to keep the old sums. */
static void add_instruction(Text *source, const Ring *ring)
{
    static const char *const DEPTH_AND_TYPES[] = {[WGMMA_FLOAT16] = "k16.f32.f16.f16",
                                                  [WGMMA_INT8] = "k32.s32.s8.s8",
                                                  [WGMMA_INT8_UINT8] = "k32.s32.s8.u8",
                                                  [WGMMA_UINT8_INT8] = "k32.s32.u8.s8",
                                                  [WGMMA_UINT8] = "k32.s32.u8.u8"};
    int sums = ring->columns / 2;
    text_printf(source,
                "#define WGMMA_INSTRUCTION \"{ .reg .pred p; setp.ne.u32 p, %%%d, 0; "
                "wgmma.mma_async.sync.aligned.m64n%d%s {%%0",
                sums + 2, ring->columns, DEPTH_AND_TYPES[ring->type]);
    for (int i = 1; i < sums; i++)
        text_printf(source, ",%%%d", i);
    text_printf(source, "}, %%%d, %%%d, p%s; }\"\n", sums, sums + 1,
                ring->type >= WGMMA_INT8 ? "" : ", 1, 1, 0, 0");
}

void add_ring_source(Text *source, const Ring *ring)
{
    bool is_integer = ring->type >= WGMMA_INT8;
    text_printf(source,
                "#define LEFT_BYTES %d\n#define RIGHT_BYTES %d\n#define STAGES %d\n"
                "#define READING_WARPS %d\n#define WGMMA_COLUMNS %d\n#define WGMMA_SUM \"+%c\"\n"
                "typedef %s Accumulator;\n",
                ring->left_bytes, ring->right_bytes, ring->stages, ring->reading_warps,
                ring->columns, is_integer ? 'r' : 'f', is_integer ? "int" : "float");
    add_instruction(source, ring);
    text_add(source, cl_tensor_ring);
}

static void insert(Text *text, const char *place, const char *addition)
{
    size_t start = (size_t)(place - text->data);
    size_t rest = text->length - start;
    text_add(text, addition);
    if (!text->failed) {
        size_t length = text->length - start - rest;
        memmove(text->data + start + length, text->data + start, rest);
        memcpy(text->data + start, addition, length);
    }
}

/* The assembler ignores setmaxnreg unless the kernel states how many registers it starts with. */
static void state_registers(Text *ptx)
{
    const char *use = strstr(ptx->data, "setmaxnreg");
    const char *entry = NULL;
    for (const char *next = ptx->data; use && (next = strstr(next, ".entry")) && next < use; next++)
        entry = next;
    const char *body = entry ? strchr(entry, '{') : NULL;
    if (body)
        insert(ptx, body, ".maxnreg 168\n");
}

/* NVIDIA's binaries are PTX text. wgmma needs the target sm_90a, which OpenCL cannot ask for. */
void uncover_wgmma(Text *ptx)
{
    static const char MARKER[] = "//HOPPER";
    static const char TARGET[] = ".target sm_90";
    for (char *marker = ptx->data; (marker = strstr(marker, MARKER));)
        memset(marker, ' ', strlen(MARKER));
    state_registers(ptx);
    const char *target = strstr(ptx->data, TARGET);
    if (target && target[strlen(TARGET)] != 'a')
        insert(ptx, target + strlen(TARGET), "a");
}
